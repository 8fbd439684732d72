"""What the tests of NaN, infinity and rounding share: building a model, and running it with `mote run`."""

import subprocess
import tempfile
from pathlib import Path

import ml_dtypes
import numpy as np
from harness import MOTE
from onnx import helper, numpy_helper

HALVES = [np.float16, ml_dtypes.bfloat16]
FLOAT8 = [ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e4m3fnuz, ml_dtypes.float8_e5m2, ml_dtypes.float8_e5m2fnuz]


def type_name(dtype):
    return np.dtype(dtype).name


def onnx_type(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def every_pattern(dtype):
    size = np.dtype(dtype).itemsize
    return np.arange(2 ** ml_dtypes.finfo(dtype).bits, dtype=f"u{size}").view(dtype)


def special_floats(dtype):
    """Zero, the least subnormal, small numbers, the largest, infinity and both kinds of NaN, with either sign."""
    info = ml_dtypes.finfo(dtype)
    bits = np.array([0, info.smallest_subnormal, 0.5, 1, 2, 3, info.max, np.inf, np.nan], dtype).view(
        f"u{info.bits // 8}"
    )
    bits = np.append(bits, bits[-2:-1] + 1)
    return np.concatenate([bits, bits | bits.dtype.type(1 << (info.bits - 1))]).view(dtype)


class Model:
    """A graph under construction, with the inputs to run it on."""

    def __init__(self, opset=25):
        self.opset = opset
        self.nodes, self.weights, self.inputs, self.outputs = [], [], {}, []

    def input(self, array):
        name = f"x{len(self.inputs)}"
        self.inputs[name] = np.asarray(array)
        return name

    def constant(self, array):
        name = f"w{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(np.asarray(array), name))
        return name

    def node(self, op, *inputs, name=None, **attributes):
        name = name or f"{op}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], name=name, **attributes))
        return name

    def output(self, name):
        self.outputs.append(name)
        return name

    def save(self, path):
        inputs = [helper.make_tensor_value_info(name, onnx_type(x.dtype), x.shape) for name, x in self.inputs.items()]
        outputs = [helper.make_empty_tensor_value_info(name) for name in self.outputs]
        graph = helper.make_graph(self.nodes, "test", inputs, outputs, self.weights)
        path.write_bytes(
            helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)]).SerializeToString()
        )

    def call(self, *flags):
        """The finished process, and the outputs if it succeeded. Types that NumPy lacks come back widened."""
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            self.save(folder / "model.onnx")
            for name, x in self.inputs.items():
                (folder / f"{name}.pb").write_bytes(numpy_helper.from_array(x).SerializeToString())
            operands = [f"{name}={folder / name}.pb" for name in self.inputs]
            command = [*MOTE, "run", folder / "model.onnx", *operands, "-o", folder, *flags]
            process = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
            return process, {name: np.load(folder / f"{name}.npy") for name in self.outputs if process.returncode == 0}

    def run(self, *flags):
        process, outputs = self.call(*flags)
        assert process.returncode == 0, process.stderr
        return outputs


def kinds(x):
    """0 for a finite number, 1 and -1 for the infinities, and 2 for NaN."""
    x = x.astype(np.float64)
    return np.where(np.isnan(x), 2, np.where(np.isinf(x), np.sign(x), 0)).astype(np.int8)


def assert_everywhere(right, label, *arrays):
    wrong = np.argwhere(~np.asarray(right))
    if len(wrong):
        values = [np.broadcast_to(array, np.shape(right))[tuple(wrong[0])] for array in arrays]
        raise AssertionError(f"{label}: {len(wrong)} wrong, first at {wrong[0]}: {values}")


def assert_identical(found, expected, label, *inputs):
    """Equal, with the same sign of zero, or both NaN."""
    assert found.shape == expected.shape, label
    if found.dtype.kind == "f":
        with np.errstate(invalid="ignore"):  # Widening a signalling NaN raises the flag.
            a, b = found.astype(np.float64), expected.astype(np.float64)
        right = ((a == b) & (np.signbit(a) == np.signbit(b))) | (np.isnan(a) & np.isnan(b))
    else:
        right = found == expected.astype(found.dtype)
    assert_everywhere(right, f"{label} (found, expected, inputs)", found, expected, *inputs)
