"""Libraries that are fed audio, run after run."""

import runpy
import subprocess

import numpy as np
import onnxruntime
from board_support import SHARED, require, require_shared, succeed, tool
from harness import ROOT
from outside_firmware import assert_check_passes, link_check, require_board_and_newlib

EXAMPLE = ROOT / "examples" / "keywords"
STREAMED = [EXAMPLE / "model.onnx", "--library", "--name", "keywords", "--stream", "audio:1=320"]


def speech(rng, *words):
    """In a voice that the example was not trained on."""
    require("espeak-ng")
    speak = runpy.run_path(EXAMPLE / "train.py")["speak"]
    audio = np.concatenate([np.pad(speak(word, "en-us+m2"), 8000) for word in words])
    return (audio * 0.7 + rng.standard_normal(len(audio)) * 0.002).astype(np.float32)


def c_values(array):
    return "{" + ",".join(map(repr, array.ravel().tolist())) + "}"


def test_the_keyword_spotter_on_this_machine(tmp_path, rng):
    require("cmake", "ninja", "clang++")
    succeed("firmware", *STREAMED, "--cpu", "portable", "-o", tmp_path / "keywords")
    compilers = ["-DCMAKE_C_COMPILER=clang", "-DCMAKE_CXX_COMPILER=clang++"]
    tool("cmake", "-GNinja", "-S", EXAMPLE, "-B", tmp_path / "build", f"-DKEYWORDS={tmp_path}/keywords", *compilers)
    tool("cmake", "--build", tmp_path / "build", "-j2")
    samples = (speech(rng, "hello", "stop", "yes", "water", "left") * 32767).astype(np.int16)
    heard = subprocess.run([tmp_path / "build/spotter"], input=samples.tobytes(), capture_output=True, check=True)
    assert [line.split()[0] for line in heard.stdout.decode().splitlines()] == ["stop", "yes", "left"]


def test_the_keyword_spotter_on_a_board(tmp_path, rng):
    require_board_and_newlib()
    succeed("firmware", *STREAMED, "--cpu", "cortex-m4", "-o", tmp_path)
    (tmp_path / "check.c").write_text(f"""
        #include <string.h>
        #include "spotter.h"
        static const int16_t audio[] = {c_values((speech(rng, "table", "yes", "stop") * 32767).astype(np.int16))};
        int check(void) {{
          char heard[400] = "";
          spotter_reset();
          for (size_t at = 0; at + kHopSamples <= sizeof audio / sizeof *audio; at += kHopSamples) {{
            const char* word = spotter_hear(audio + at);
            if (word != NULL) strcat(heard, word);
          }}
          return strcmp(heard, "yesstop");
        }}""")
    sources = [tmp_path / "check.c", EXAMPLE / "spotter.c", *tmp_path.glob("src/*/*-hard/libkeywords.a")]
    assert_check_passes(link_check(tmp_path / "main", "-I", tmp_path / "src", "-I", EXAMPLE, *sources))


def test_silero_follows_the_host_and_onnxruntime(tmp_path, rng):
    require_shared()
    require_board_and_newlib()
    model = SHARED / "models/silero_vad/model.onnx"
    frames = speech(rng, "the quick brown fox", "jumps over the lazy dog")[: 100 * 576].reshape(100, 1, 576)
    fixed = ["--value", "sr=16000", "--shape", "input=1,576", "--shape", "state=2,1,128"]
    succeed("convert", model, *fixed, "--board", "mps2-an386", "-o", tmp_path / "host.mote")
    peer = onnxruntime.InferenceSession(model)
    state = peer_state = np.zeros([2, 1, 128], np.float32)
    host = []
    for frame in frames:
        np.savez(tmp_path / "in.npz", input=frame, state=state)
        succeed("run", tmp_path / "host.mote", tmp_path / "in.npz", "--deterministic", "-o", tmp_path / "out")
        host.append(np.load(tmp_path / "out/output.npy").item())
        state = np.load(tmp_path / "out/stateN.npy")
        expected, peer_state = peer.run(None, {"input": frame, "state": peer_state, "sr": np.array(16000)})
        assert abs(host[-1] - expected.item()) < 1e-4
    assert min(host) < 0.1 and max(host) > 0.9

    library = ["--state", "stateN=state", "--library", "--cpu", "cortex-m4", "--name", "vad", "-o", tmp_path]
    succeed("firmware", model, *fixed, *library)
    (tmp_path / "check.c").write_text(f"""
        #include <string.h>
        #include "src/vad.h"
        static const float frames[] = {c_values(frames)}, host[] = {c_values(np.array(host))};
        static uint8_t arena[VAD_ARENA_BYTES] __attribute__((aligned(VAD_ARENA_ALIGNMENT)));
        int check(void) {{
          vad_reset(arena);
          for (int frame = 0; frame < 100; ++frame) {{
            memcpy(vad_input_0(arena), frames + frame * VAD_INPUT_0_COUNT, VAD_INPUT_0_BYTES);
            if (vad_run(arena) != 0 || *vad_output_0(arena) != host[frame]) return 1;
          }}
          return 0;
        }}""")
    assert_check_passes(link_check(tmp_path / "main", tmp_path / "check.c", *tmp_path.glob("src/*/*-hard/libvad.a")))
