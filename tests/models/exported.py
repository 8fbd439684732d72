"""Models that are exported from PyTorch here."""

import io
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import timm
import torch
import transformers
from cases import Case, Feeds, write_case
from sklearn.datasets import load_sample_image

GENERATED_TOKENS = 20


def export(module: torch.nn.Module, feeds: Feeds, outputs: list[str], axes: Mapping[str, Mapping[int, str]]) -> bytes:
    file = io.BytesIO()
    with torch.no_grad():
        torch.onnx.export(
            module.eval(),
            tuple(torch.from_numpy(array) for array in feeds.values()),
            file,
            input_names=list(feeds),
            output_names=outputs,
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,
        )
    return file.getvalue()


def resnet18(root: Path) -> None:
    module = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True)
    crops = np.stack([load_sample_image(name)[100:324, 200:424] for name in ("flower.jpg", "china.jpg")])
    scaled = (crops / 255 - module.pretrained_cfg["mean"]) / module.pretrained_cfg["std"]
    images = np.ascontiguousarray(scaled.transpose(0, 3, 1, 2), np.float32)
    model = export(module, {"image": images[:1]}, ["logits"], {"image": {0: "batch"}, "logits": {0: "batch"}})
    write_case(root / "resnet18", model, [{"image": images[:1]}, {"image": images}])


class CachedGpt2(torch.nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.model = transformers.GPT2LMHeadModel.from_pretrained(name, attn_implementation="eager")

    def forward(self, tokens: torch.Tensor, *past: torch.Tensor) -> tuple[torch.Tensor, ...]:
        cache = tuple(zip(past[::2], past[1::2], strict=True))
        result = self.model(tokens, past_key_values=cache, use_cache=True)
        return result.logits, *(tensor for layer in result.past_key_values for tensor in layer)


def distilgpt2(root: Path) -> None:
    name = "distilbert/distilgpt2"
    module = CachedGpt2(name)
    config = module.model.config
    prompt = transformers.AutoTokenizer.from_pretrained(name)("The ferry leaves the harbour at")["input_ids"]
    state = {
        f"present.{layer}.{part}": f"past.{layer}.{part}"
        for layer in range(config.n_layer)
        for part in ("key", "value")
    }

    def first_feeds(cached: int) -> Feeds:
        cache = np.zeros((1, config.n_head, cached, config.n_embd // config.n_head), np.float32)
        return {"input_ids": np.array([prompt], np.int64), **{past: cache.copy() for past in state.values()}}

    axes = {"input_ids": {1: "tokens"}, "logits": {1: "tokens"}}
    for present, past in state.items():
        axes |= {past: {2: "past_tokens"}, present: {2: "all_tokens"}}
    model = export(module, first_feeds(3), ["logits", *state], axes)

    case = Case(root / "distilgpt2", model)
    feeds, tokens = first_feeds(0), []
    for _ in range(GENERATED_TOKENS):
        outputs = case.add(feeds)
        tokens.append(int(outputs["logits"][0, -1].argmax()))
        feeds = {"input_ids": np.array([tokens[-1:]], np.int64)}
        feeds |= {past: outputs[present] for present, past in state.items()}
    case.finish(state=state, tokens=tokens)
    write_case(root / "distilgpt2_one_token", model, [feeds])


class WhisperDecoder(torch.nn.Module):
    def __init__(self, whisper: torch.nn.Module) -> None:
        super().__init__()
        self.decoder, self.head = whisper.model.decoder, whisper.proj_out

    def forward(self, tokens: torch.Tensor, audio: torch.Tensor) -> torch.Tensor:
        return self.head(self.decoder(tokens, encoder_hidden_states=audio, use_cache=False).last_hidden_state)


def whisper(root: Path) -> None:
    name = "openai/whisper-tiny"
    module = transformers.WhisperForConditionalGeneration.from_pretrained(name, attn_implementation="eager")
    seconds = np.arange(4 * 16000) / 16000
    warble = np.sin(2 * np.pi * (220 * seconds + 30 * np.sin(3 * seconds))) * np.sin(5 * seconds) ** 2
    extractor = transformers.WhisperFeatureExtractor.from_pretrained(name)
    features = {"features": extractor(warble, sampling_rate=16000, return_tensors="np")["input_features"]}

    encoder = Case(root / "whisper_encoder", export(module.model.encoder, features, ["audio"], {}))
    audio = encoder.add(features)["audio"]
    encoder.finish(atol=1e-3)

    # Start of transcript, English, transcribe, no timestamps.
    prompt = np.array([[50258, 50259, 50359, 50363]], np.int64)
    data_sets = [{"input_ids": tokens, "audio": audio} for tokens in (prompt, prompt[:, :1])]
    axes = {"input_ids": {1: "tokens"}, "logits": {1: "tokens"}}
    model = export(WhisperDecoder(module), data_sets[0], ["logits"], axes)
    write_case(root / "whisper_decoder", model, data_sets, atol=1e-3)
