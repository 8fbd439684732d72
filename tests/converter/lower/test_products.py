"""Matrix products and recurrent layers with random shapes and attributes, against onnxruntime and NumPy."""

import numpy as np
import onnx
import pytest
from harness import Const, Input, data, given, make_model, mote, pick, reference
from onnx import helper


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.float16, np.int32, np.int64, np.uint32])
def test_matmul(cases, rng, dtype):
    for _ in range(40 if dtype == np.float32 else 8):
        rows, depth, columns = (pick(rng, 0, 1, 1, 2, 5, 5, 9, 37) for _ in range(3))
        a = data(rng, pick(rng, [depth], [rows, depth], [2, rows, depth], [3, 1, rows, depth]), dtype)
        b = data(rng, pick(rng, [depth], [depth, columns], [2, depth, columns], [1, 1, depth, columns]), dtype)
        exact = a.astype(np.float64) @ b.astype(np.float64)
        cases.node("MatMul", [a, b], oracle=given(exact.astype(dtype)), rtol=2e-3 if dtype == np.float16 else 1e-4)


def test_matmul_of_transposes(cases, rng):
    for _ in range(30):
        orders = [rng.permutation(4) for _ in range(2)]
        a, b = data(rng, [2, 3, 5, 7]), data(rng, [2, 1, 7, 9])
        operands = {
            name: Input(x.transpose(np.argsort(order))) for name, x, order in zip("ab", (a, b), orders, strict=True)
        }
        nodes = [
            helper.make_node("Transpose", ["a"], ["left"], perm=orders[0].tolist()),
            helper.make_node("Transpose", ["b"], ["right"], perm=orders[1].tolist()),
            helper.make_node("MatMul", ["left", "right"], ["y"]),
        ]
        cases.add(*make_model(nodes, operands, ["y"]))


def random_attention(rng):
    """Attention as exporters spell it out, with its heads split by transposes."""
    queries, keys, width = pick(rng, 1, 3, 9, 70), pick(rng, 1, 6, 37), pick(rng, 3, 8, 33)
    arrays = {"q": [2, queries, 3, 8], "k": [2, keys, pick(rng, 1, 3), 8], "v": [pick(rng, 1, 2), keys, 3, width]}
    dynamic = pick(rng, [], [0, 1])
    operands = {name: Input(data(rng, shape), dynamic) for name, shape in arrays.items()}
    nodes = [
        helper.make_node("Transpose", [name], [f"{name}_heads"], perm=[0, 2, 3, 1] if name == "k" else [0, 2, 1, 3])
        for name in arrays
    ]
    nodes.append(helper.make_node("MatMul", ["q_heads", "k_heads"], ["s0"]))

    def then(op, *inputs, **attributes):
        last = nodes[-1].output[0]
        nodes.append(helper.make_node(op, [name or last for name in inputs], [f"s{len(nodes)}"], **attributes))

    def mask_shape():
        # The last gives a single query more rows.
        return pick(rng, [keys], [queries, 1], [2, 1, 1, keys], [3, queries if queries > 1 else 5, keys])

    if scaling := pick(rng, None, "Mul", "Div"):
        operands["scale"] = Const(np.float32(0.7))
        then(scaling, None, "scale")
    if order := pick(rng, None, (None, "fill"), ("fill", None)):
        operands |= {"keep": Input(data(rng, mask_shape(), bool)), "fill": Const(np.float32(pick(rng, -9, -np.inf)))}
        then("Where", "keep", *order)
    if order := pick(rng, None, (None, "bias"), ("bias", None)):
        operands["bias"] = Input(data(rng, mask_shape()))
        then("Add", *order)
    then("Softmax", None)
    then("MatMul", None, "v_heads")
    if order := pick(rng, None, [0, 2, 1, 3], [2, 0, 1, 3], [0, 1, 3, 2]):
        then("Transpose", None, perm=order)
    return make_model(nodes, operands, nodes[-1].output)


def test_attention(cases, rng):
    for _ in range(60):
        cases.add(*random_attention(rng), oracle=reference)


def test_attention_is_one_step(tmp_path, rng):
    for _ in range(10):
        onnx.save(random_attention(rng)[0], tmp_path / "model.onnx")
        steps = mote("inspect", tmp_path / "model.onnx").stdout
        assert "attention_f32" in steps and "matmul_f32" not in steps


def test_gemm(cases, rng):
    for _ in range(40):
        rows, depth, columns = (pick(rng, 1, 3, 9, 34) for _ in range(3))
        flags = {"transA": pick(rng, 0, 1), "transB": pick(rng, 0, 1)}
        a = data(rng, [depth, rows] if flags["transA"] else [rows, depth])
        b = data(rng, [columns, depth] if flags["transB"] else [depth, columns])
        c = pick(rng, None, *(data(rng, shape) for shape in ([], [columns], [rows, 1], [rows, columns])))
        attributes = flags | {"alpha": pick(rng, 1.0, 0.3), "beta": pick(rng, 1.0, 0.0, -2.0)}
        if rng.random() < 0.3:
            cases.node("com.microsoft.FusedGemm", [a, b, c], attributes | {"activation": "Relu"})
        else:
            cases.node("Gemm", [a, b, c], attributes)


def test_integer_gemm(cases, rng):
    a, b, c = (data(rng, shape, np.int64) for shape in ([2, 3], [3, 4], [4]))
    a[0, 0] = 2**55 + 1
    cases.node("Gemm", [a, b, c], {"alpha": 2.0, "beta": 3.0}, oracle=given(2 * a @ b + 3 * c), exact=True)


def test_fused_matmul(cases, rng):
    for _ in range(12):
        flags = {name: pick(rng, 0, 1) for name in ("transA", "transB", "transBatchA", "transBatchB")}
        cases.node("com.microsoft.FusedMatMul", [data(rng, [3, 3, 3]), data(rng, [3, 3, 3])], flags | {"alpha": 0.5})


GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def recurrent_operands(rng, op, directions, dtype=np.float32):
    times, batch, inputs, size = pick(rng, 1, 2, 5), pick(rng, 1, 3, 10), pick(rng, 1, 4), pick(rng, 1, 5, 9)
    width = GATES[op] * size
    shapes = [[times, batch, inputs], [directions, width, inputs], [directions, width, size]]
    optional = [data(rng, [directions, 2 * width], dtype), rng.integers(1, times + 1, batch).astype(np.int32)]
    optional += [data(rng, [directions, batch, size], dtype) for _ in range(2 if op == "LSTM" else 1)]
    return [data(rng, shape, dtype) / 2 for shape in shapes] + [pick(rng, None, x) for x in optional], size


@pytest.mark.parametrize("op", GATES)
def test_recurrent(cases, rng, op):
    for index in range(40):
        direction = pick(rng, "forward", "reverse", "bidirectional")
        directions = 2 if direction == "bidirectional" else 1
        operands, size = recurrent_operands(rng, op, directions)
        attributes = {"hidden_size": size, "direction": direction}
        if op == "GRU":
            attributes["linear_before_reset"] = pick(rng, 0, 1)
        if index % 2:
            attributes["clip"] = pick(rng, None, 0.7)
            if op == "LSTM":
                attributes["input_forget"] = pick(rng, 0, 1)
                operands.append(pick(rng, None, data(rng, [directions, 3 * size])))
            if op != "RNN":
                names = [pick(rng, "HardSigmoid", "Sigmoid"), pick(rng, "Relu", "Softsign", "Tanh"), "Tanh"]
                attributes["activations"] = names[: GATES[op] - 1] * directions
                if names[0] == "HardSigmoid":
                    attributes |= {"activation_alpha": [0.3, 0.1][:directions], "activation_beta": [0.4] * directions}
        cases.node(op, operands, attributes, outputs=3 if op == "LSTM" else 2, atol=1e-4)


@pytest.mark.parametrize("op", GATES)
def test_recurrent_doubles(cases, rng, op):
    operands, size = recurrent_operands(rng, op, 1, np.float64)
    cases.node(op, operands[:3], {"hidden_size": size}, outputs=2, oracle=reference, rtol=1e-10, atol=1e-12)


def test_refusals(cases, rng):
    for dynamic in ([], [1]):
        cases.fails("cannot be multiplied", "MatMul", [Input(data(rng, [2, 3]), dynamic), Input(data(rng, [4, 2]))])
    cases.fails("C has shape [3]", "Gemm", [Input(data(rng, shape)) for shape in ([2, 3], [3, 4], [3])])
    x, weights, recurrence = Input(data(rng, [2, 1, 3])), Const(data(rng, [1, 8, 3])), Const(data(rng, [1, 8, 2]))
    cases.fails("W has shape [1, 8, 3] but must have [1, 12, 3]", "LSTM", [x, weights, recurrence], {"hidden_size": 3})
    cases.fails("sequence_lens", "LSTM", [x, weights, recurrence, None, Input(np.array([3], np.int32))])


def test_gemm_takes_vectors_and_from_opset_29_any_rank(cases, rng):
    for transposed in 0, 1:
        a, b = data(rng, [4]), data(rng, [1 if transposed else 4, 3])
        cases.node("Gemm", [a, b], {"transA": transposed}, oracle=given((a[:, None] if transposed else a[None]) @ b))
        for shape in [4], [4, 4], [2, 3, 4, 4]:
            operands = [data(rng, shape), data(rng, [4, 3]), data(rng, [3])]
            cases.node("Gemm", operands, {"transA": transposed, "beta": 0.5}, opset=29, oracle=reference)


def test_grouped_matmul(cases, rng):
    for _ in range(20):
        rows, chosen, transposed = pick(rng, 0, 1, 7), pick(rng, 0, 1, 3), pick(rng, 0, 1)
        weights = data(rng, [5, 3, 4] if transposed else [5, 4, 3])
        operands = [
            data(rng, [rows, 4]),
            weights,
            rng.integers(0, 5, [rows, chosen]),
            pick(rng, None, data(rng, [5, 3])),
        ]
        cases.node("GroupedMatMul", operands, {"transB": transposed}, opset=29, oracle=reference)
    operands = [Input(data(rng, [1, 4])), data(rng, [5, 4, 3]), Input(np.array([[-1]]))]
    cases.fails("a group index is out of range", "GroupedMatMul", operands, opset=29)
