"""Trains the example's keyword spotter on words that espeak-ng speaks, and writes model.onnx here.

It knows synthetic voices only. For people's, train on recordings of them.
"""

import io
import json
import subprocess
import wave
from pathlib import Path

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Floats = NDArray[np.float32]

LABELS = ["", "yes", "stop", "left"]
OTHER_WORDS = ["no", "right", "hello", "table", "seven", "up", "less", "top", "yellow", "lamp", "soft", "water"]
VOICES = ["en-us+m1", "en-us+m3", "en-us+f2", "en-us+f4", "en-gb+m2", "en-gb+f1"]
RATE, FRAME, HOP, BANDS = 16000, 512, 320, 20
TAPS, DILATION, FILTERS = 8, 3, 24
FLOOR = 0.01
STEPS, BATCH = 1500, 32


def speak(word: str, voice: str, speed: int = 160, pitch: int = 50) -> Floats:
    command = ["espeak-ng", "--stdout", "-v", voice, "-s", str(speed), "-p", str(pitch), word]
    with wave.open(io.BytesIO(subprocess.run(command, check=True, capture_output=True).stdout)) as file:
        samples = np.trim_zeros(np.frombuffer(file.readframes(file.getnframes()), np.int16)) / 32768
        times = np.arange(0, len(samples), file.getframerate() / RATE)
    return np.asarray(np.interp(times, np.arange(len(samples)), samples), np.float32)


def mel_bands() -> Floats:
    edges = 700 * np.expm1(np.linspace(np.log1p(60 / 700), np.log1p(7000 / 700), BANDS + 2))
    frequencies = np.fft.rfftfreq(FRAME, 1 / RATE)
    return np.stack([np.interp(frequencies, edges[k : k + 3], [0, 1, 0]) for k in range(BANDS)], 1).astype(np.float32)


def examples(random: np.random.Generator) -> tuple[Floats, NDArray[np.int64]]:
    """Each second's patches of log-mel frames, and its label. Half a keyword is no keyword."""
    seconds, labels = [], []
    for word in LABELS[1:] * 3 + OTHER_WORDS:
        for voice in VOICES:
            speech = speak(word, voice, int(random.integers(130, 200)), int(random.integers(30, 70)))[:RATE]
            for is_whole in [True] * 4 + [False]:
                part = speech if is_whole else speech[: int(len(speech) * random.uniform(0, 0.4))]
                second = random.standard_normal(RATE) * 10 ** random.uniform(-4, -2)
                start = random.integers(RATE - len(part) + 1) if is_whole else RATE - len(part)
                second[start : start + len(part)] += part * random.uniform(0.3, 1)
                seconds.append(second)
                labels.append(LABELS.index(word) if is_whole and word in LABELS else 0)
    frames = sliding_window_view(np.stack(seconds), FRAME, 1)[:, ::HOP] * np.hanning(FRAME)
    features = np.log(np.abs(np.fft.rfft(frames)) ** 2 @ mel_bands() + FLOOR)
    patches = sliding_window_view(features, (TAPS - 1) * DILATION + 1, 1)[..., ::DILATION]
    return patches.reshape(*patches.shape[:2], -1).astype(np.float32), np.array(labels)


def train(patches: Floats, labels: NDArray[np.int64], random: np.random.Generator) -> list[Floats]:
    """A convolution along time, the greatest value of each filter, and a dense layer; by Adam."""
    shapes = [(BANDS * TAPS, FILTERS), (FILTERS,), (FILTERS, len(LABELS)), (len(LABELS),)]
    parameters = [(random.standard_normal(shape) * 0.02).astype(np.float32) for shape in shapes]
    moments = [(np.zeros_like(array), np.zeros_like(array)) for array in parameters]
    filters, thresholds, weights, bias = parameters
    for step in range(STEPS):
        batch = random.integers(len(labels), size=BATCH)
        responses = patches[batch] @ filters + thresholds
        hidden = np.maximum(responses.max(1), 0)
        logits = hidden @ weights + bias
        error = np.exp(logits - logits.max(1, keepdims=True))
        error = error / error.sum(1, keepdims=True) - np.eye(len(LABELS))[labels[batch]]
        back = (error @ weights.T) * (hidden > 0)
        strongest = patches[batch[:, None], responses.argmax(1)]
        slopes = [np.einsum("bfk,bf->kf", strongest, back), back.sum(0), hidden.T @ error, error.sum(0)]
        for parameter, slope, (mean, square) in zip(parameters, slopes, moments, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            parameter -= 0.003 * (1 - step / STEPS) * mean / (np.sqrt(square) + 1e-6)
    return parameters


def to_onnx(filters: Floats, thresholds: Floats, weights: Floats, bias: Floats) -> onnx.ModelProto:
    graph = onnx.parser.parse_graph(f"""
        keywords (float[1, {RATE}] audio) => (float[1, {len(LABELS)}] probabilities)
        <int64[1] last = {{-1}}, int64 hop = {{{HOP}}}, float floor = {{{FLOOR}}}> {{
            signal = Unsqueeze(audio, last)
            spectrum = STFT(signal, hop, window)
            power = ReduceSumSquare<axes = [-1], keepdims = 0>(spectrum)
            mel = MatMul(power, bands)
            floored = Add(mel, floor)
            features = Log(floored)
            channels = Transpose<perm = [0, 2, 1]>(features)
            responses = Conv<dilations = [{DILATION}]>(channels, filters, thresholds)
            positive = Relu(responses)
            hidden = ReduceMax<axes = [2], keepdims = 0>(positive)
            logits = Gemm(hidden, weights, bias)
            probabilities = Softmax(logits)
        }}""")
    arrays = {"window": np.hanning(FRAME), "bands": mel_bands(), "filters": filters.T.reshape(FILTERS, BANDS, TAPS)}
    arrays |= {"thresholds": thresholds, "weights": weights, "bias": bias}
    graph.initializer.extend(numpy_helper.from_array(np.asarray(x, np.float32), name) for name, x in arrays.items())
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {"labels": json.dumps(LABELS)})
    return model


def main() -> None:
    random = np.random.default_rng(0)
    onnx.save(to_onnx(*train(*examples(random), random)), Path(__file__).parent / "model.onnx")


if __name__ == "__main__":
    main()
