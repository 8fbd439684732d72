"""Trains the demo model, a small CNN for Fashion-MNIST, and writes it here with its samples.

usage: python examples/model/train.py [FOLDER]

FOLDER holds the data set's four .gz files; the default is where Debian's dataset-fashion-mnist puts them.
"""

import gzip
import json
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Floats = NDArray[np.float32]
Bytes = NDArray[np.uint8]

HERE = Path(__file__).parent
LABELS = ["T-shirt/top", "Trouser", "Pullover", "Dress", "Coat", "Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"]
# Kernel size, input channels and output channels. Each halves the image, so that int8 activations fit 16 KiB of RAM.
CONVOLUTIONS = [(5, 1, 16), (3, 16, 32), (3, 32, 48)]
STRIDE = 2
LAST_SIDE = 4
EPOCHS = 8
BATCH = 100
PEAK_RATE = 5e-3
CALIBRATION_SAMPLES = 32


class Dense:
    def __init__(self, inputs: int, outputs: int, random: np.random.Generator) -> None:
        self.weights = (random.standard_normal((inputs, outputs)) * np.sqrt(2 / inputs)).astype(np.float32)
        self.bias = np.zeros(outputs, np.float32)

    def forward(self, x: Floats) -> Floats:
        self.input_shape = x.shape
        self.rows = x.reshape(-1, len(self.weights))
        return self.rows @ self.weights + self.bias

    def backward(self, gradient: Floats) -> Floats:
        self.gradients = [self.rows.T @ gradient, gradient.sum(0)]
        return (gradient @ self.weights.T).reshape(self.input_shape)


class ConvRelu(Dense):
    """A dense layer over the patches of an NHWC image."""

    def __init__(self, size: int, inputs: int, outputs: int, random: np.random.Generator) -> None:
        super().__init__(size * size * inputs, outputs, random)
        self.size = size
        self.pad = size // 2

    def forward(self, x: Floats) -> Floats:
        self.padded = np.pad(x, [(0, 0), (self.pad, self.pad), (self.pad, self.pad), (0, 0)])
        windows = sliding_window_view(self.padded, (self.size, self.size), (1, 2))
        patches = windows[:, ::STRIDE, ::STRIDE].transpose(0, 1, 2, 4, 5, 3)
        self.output: Floats = np.maximum(super().forward(patches), 0)
        return self.output.reshape(*patches.shape[:3], -1)

    def backward(self, gradient: Floats) -> Floats:
        patches = super().backward(gradient.reshape(self.output.shape) * (self.output > 0))
        image = np.zeros_like(self.padded)
        span = patches.shape[1] * STRIDE
        for y, x in np.ndindex(self.size, self.size):
            image[:, y : y + span : STRIDE, x : x + span : STRIDE] += patches[:, :, :, y, x]
        return image[:, self.pad : -self.pad, self.pad : -self.pad]


def read_split(folder: Path, split: str) -> tuple[Bytes, Bytes]:
    def read(name: str, header_bytes: int) -> Bytes:
        return np.frombuffer(gzip.decompress((folder / name).read_bytes()), np.uint8, offset=header_bytes)

    return read(f"{split}-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28), read(f"{split}-labels-idx1-ubyte.gz", 8)


def scaled(images: Bytes) -> Floats:
    return images.astype(np.float32) / np.float32(255)


def train(images: Bytes, labels: Bytes) -> list[Dense]:
    """Adam on the cross-entropy, at a rate that rises and then falls."""
    random = np.random.default_rng(0)
    layers: list[Dense] = [ConvRelu(*shape, random) for shape in CONVOLUTIONS]
    layers.append(Dense(LAST_SIDE * LAST_SIDE * CONVOLUTIONS[-1][2], len(LABELS), random))
    parameters = [array for layer in layers for array in (layer.weights, layer.bias)]
    moments = [(np.zeros_like(array), np.zeros_like(array)) for array in parameters]
    batches = np.concatenate([random.permutation(len(images)).reshape(-1, BATCH) for _ in range(EPOCHS)])

    for step, batch in enumerate(batches, 1):
        x = scaled(images[batch])[..., None]
        for layer in layers:
            x = layer.forward(x)
        gradient = np.exp(x - x.max(1, keepdims=True))
        gradient /= gradient.sum(1, keepdims=True)
        gradient[np.arange(BATCH), labels[batch]] -= 1
        for layer in reversed(layers):
            gradient = layer.backward(gradient)

        rate = PEAK_RATE * float(np.interp(step / len(batches), [0, 0.15, 1], [0, 1, 0]))
        gradients = [array for layer in layers for array in layer.gradients]
        for parameter, slope, (mean, square) in zip(parameters, gradients, moments, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            parameter -= rate * (mean / (np.sqrt(square) + 1e-6) + 0.05 * parameter)
    return layers


def to_onnx(layers: list[Dense]) -> onnx.ModelProto:
    nodes, arrays, x = [], {}, "image"
    for index, (size, inputs, outputs) in enumerate(CONVOLUTIONS):
        name, layer = f"conv{index + 1}", layers[index]
        arrays[f"{name}.weights"] = layer.weights.reshape(size, size, inputs, outputs).transpose(3, 2, 0, 1)
        arrays[f"{name}.bias"] = layer.bias
        operands = [x, f"{name}.weights", f"{name}.bias"]
        nodes.append(helper.make_node("Conv", operands, [name], name, strides=[STRIDE] * 2, pads=[size // 2] * 4))
        x = f"relu{index + 1}"
        nodes.append(helper.make_node("Relu", [name], [x], x))
    channels_first = layers[-1].weights.reshape(LAST_SIDE, LAST_SIDE, -1, len(LABELS)).transpose(2, 0, 1, 3)
    arrays["dense.weights"] = channels_first.reshape(-1, len(LABELS))
    arrays["dense.bias"] = layers[-1].bias
    nodes += [
        helper.make_node("Flatten", [x], ["features"], "flatten"),
        helper.make_node("Gemm", ["features", "dense.weights", "dense.bias"], ["logits"], "dense"),
        helper.make_node("Softmax", ["logits"], ["probabilities"], "softmax"),
    ]
    graph = helper.make_graph(
        nodes,
        "fashion",
        [helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [1, 1, 28, 28])],
        [helper.make_tensor_value_info("probabilities", onnx.TensorProto.FLOAT, [1, len(LABELS)])],
        [numpy_helper.from_array(array, name) for name, array in arrays.items()],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(
        model, {"labels": json.dumps(LABELS), "data": "Fashion-MNIST, by Zalando Research (MIT licence)"}
    )
    return model


def write_samples(session: onnxruntime.InferenceSession, images: Bytes, labels: Bytes) -> None:
    """From the test set: its first image, and the first of each class."""
    first = scaled(images[:1, None])
    np.save(HERE / "sample.npy", first)
    (HERE / "test_data_set_0").mkdir(exist_ok=True)
    for name, array in ("input", first), ("output", session.run(None, {"image": first})[0]):
        onnx.save_tensor(numpy_helper.from_array(array), HERE / f"test_data_set_0/{name}_0.pb")
    samples = [{"label": name, "pixels": images[labels == k][0].ravel().tolist()} for k, name in enumerate(LABELS)]
    (HERE / "samples.json").write_text(json.dumps(samples, separators=(",", ":")) + "\n")


def main() -> None:
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "/usr/share/datasets/fashion-mnist")
    images, labels = read_split(folder, "train")
    onnx.save(to_onnx(train(images, labels)), HERE / "model.onnx")
    (HERE / "calibration").mkdir(exist_ok=True)
    for index, image in enumerate(scaled(images[:CALIBRATION_SAMPLES])):
        np.save(HERE / f"calibration/{index:02}.npy", image[None, None])

    images, labels = read_split(folder, "t10k")
    session = onnxruntime.InferenceSession(HERE / "model.onnx")
    write_samples(session, images, labels)
    answers = [session.run(None, {"image": image[None, None]})[0].argmax() for image in scaled(images)]
    print(f"accuracy on the {len(labels)} test images: {np.mean(answers == labels):.1%}")


if __name__ == "__main__":
    main()
