"""usage: wheel_user.py DEMO_FOLDER

What test_wheel.py runs where only NumPy and the wheel are installed, beside the models that it has written.
"""

import sys
import threading
from pathlib import Path
from unittest import TestCase

import mote_onnx
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

demo = Path(sys.argv[1])


def refusal(code, words, function, *arguments, **options):
    with TestCase().assertRaisesRegex(mote_onnx.MoteError, words) as caught:
        function(*arguments, **options)
    assert caught.exception.code == code, caught.exception.code


# External data, strided and byte-swapped arrays, and open sizes.
dense = mote_onnx.load("dense.onnx", threads=2)
x = np.arange(30.0).reshape(3, 10).T[::2].astype(">f4", order="K")[::-1]
assert_allclose(dense.run({"x": x})["y"], x @ np.load("w.npy"), rtol=1e-5)
assert (dense.threads, dense.inputs[0].dims, dense.inputs[0].type) == (2, ("x_0", 3), "float32")
refusal("INVALID_INPUT", "is missing", dense.run, {})
refusal("INVALID_INPUT", "no input", dense.run, {"z": x})
refusal("INVALID_INPUT", "must be float32, not uint8", dense.run, {"x": np.zeros((1, 3), np.uint8)})
refusal("INVALID_INPUT", '"x"', dense.run, {"x": np.zeros((1, 5), np.float32)})
refusal("READ_FAILED", "absent.onnx", mote_onnx.load, "absent.onnx")
refusal("INVALID_MODEL", "HTML", mote_onnx.convert, b"<!DOCTYPE html><html></html>")
refusal("INVALID_OPTION", "weights must be .*int4", mote_onnx.convert, "dense.onnx", weights="int3")
refusal("LIMIT_EXCEEDED", "limit", mote_onnx.load, "dense.onnx", max_memory=10)

# State, stored in the file or added at load.
pairs = {"next": "total"}
for model in mote_onnx.load("sum.onnx", state=pairs), mote_onnx.load(mote_onnx.convert("sum.onnx"), state=pairs):
    assert [model.run({"x": [step]})["y"].item() for step in (1, 10, 100)] == [1, 11, 111]
    model.reset()
    assert model.run({"x": [5]}) == {"y": 5}

# With no ml_dtypes, bfloat16 is widened.
kinds = mote_onnx.load("kinds.onnx")
results = kinds.run({"x": [[1.001, 2, 3]], "text": ["né"]})
assert_array_equal(results["brain"], np.float32([[1, 2, 3]]), strict=True)
assert (results["maps"][0]["é"], results["twice"].tolist()) == (3, ["néné"])
assert list(kinds.run({"x": [[1, 2, 3]], "text": ["né".encode()]}, outputs="twice")) == ["twice"]
for text in b"\xff", "\ud800":
    refusal("INVALID_INPUT", '"text" is not valid Unicode', kinds.run, {"x": [[1, 2, 3]], "text": [text]})

# Calibration.
samples = [np.load(path) for path in sorted(demo.glob("calibration/*.npy"))]
stages, reports = set(), []
small = mote_onnx.convert(
    demo / "model.onnx", calibrate=samples, on_progress=lambda stage, *_: stages.add(stage), on_report=reports.append
)
assert stages and 0 < reports[0].outputs["probabilities"] < 0.1
Path("small.mote").write_bytes(small)
image = {"image": np.load(demo / "sample.npy")}
exact = mote_onnx.load((demo / "model.onnx").read_bytes())
assert mote_onnx.load(small).run(image)["probabilities"].argmax() == exact.run(image)["probabilities"].argmax()
for wrong in "calibration", image, 3:
    refusal("INVALID_OPTION", "must be a list of samples", mote_onnx.convert, demo / "model.onnx", calibrate=wrong)
refusal("INVALID_OPTION", "on_report must be a function", mote_onnx.convert, "dense.onnx", on_report=True)
refusal("INVALID_OPTION", "values must be a dict of arrays, not 3", mote_onnx.convert, "dense.onnx", values=3)
with TestCase().assertRaisesRegex(KeyError, "the caller's own"):
    mote_onnx.convert(demo / "model.onnx", calibrate=(image["the caller's own"] for _ in samples))

# Another thread gets a turn during a run, although Python itself would never take the GIL away.
sys.setswitchinterval(1000)
turns = []
start = threading.Lock()
start.acquire()
other = threading.Thread(target=lambda: start.acquire() and turns.append(True))
other.start()
start.release()
assert any(exact.run(image) and turns for _ in range(10_000))
other.join()
