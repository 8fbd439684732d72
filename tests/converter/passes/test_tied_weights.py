"""An embedding that is also the output layer is stored once."""

import numpy as np
import pytest
from graph_text import inspected, nodes_of, number
from harness import Const, Input, data, make_model, runtime

ROWS, WIDTH = 1203, 128
LOOKUP = "e = Gather(table, ids)"
FORMS = {
    "float": (np.float32, f"{LOOKUP} t = Transpose(table) y = MatMul(e, t)"),
    "a transposed copy": (np.float32, f"{LOOKUP} y = MatMul(e, copy)"),
    "half": (np.float16, f"{LOOKUP} y = MatMul(e, copy)"),
    "dequantised": (
        np.uint8,
        "g = Gather(table, ids) e = DequantizeLinear(g, step) w = DequantizeLinear(copy, step) y = MatMul(e, w)",
    ),
    "signed": (np.int8, "w = DequantizeLinear(table, step) e = Gather(w, ids) t = Transpose(w) y = MatMul(e, t)"),
    "integers": (np.uint8, f"{LOOKUP} y = MatMulInteger(e, copy)"),
}


def tied_model(rng, form, change=False):
    dtype, text = FORMS[form]
    is_float = np.dtype(dtype).kind == "f"
    table = data(rng, [ROWS, WIDTH], dtype) / 4 if is_float else rng.integers(0, 256, [ROWS, WIDTH]).astype(dtype)
    copy = table.T.copy()
    copy[-1, -1] += change
    ids = Input(np.array([[0, 7, 8, 15, 16], [1199, 1200, ROWS - 1, -1, -ROWS]]), [1])
    operands = {"ids": ids, "table": Const(table), "copy": Const(copy), "step": number(2**-8)}
    return *make_model(nodes_of(text), operands, ["e", "y"]), table.nbytes


@pytest.mark.parametrize("form", FORMS)
def test_the_matrix_is_stored_once(cases, rng, form):
    model, feeds, table_bytes = tied_model(rng, form)
    cases.add(model, feeds, rtol=2e-3, atol=2e-3)
    assert inspected(cases, model)["model_bytes"] < 1.2 * table_bytes
    assert "out of range" in cases.run(model, {"ids": np.array([[ROWS], [0]])}).stderr


def test_tables_that_differ_in_one_element_stay_apart(cases, rng):
    model, feeds, table_bytes = tied_model(rng, "a transposed copy", change=True)
    cases.add(model, feeds, atol=1e-4)
    assert inspected(cases, model)["model_bytes"] > 2 * table_bytes


@pytest.mark.parametrize(("weights", "share"), [("f16", 0.5), ("int8", 0.25), ("int4", 0.125)])
def test_weights_made_smaller_stay_tied(cases, rng, weights, share):
    model, feeds, table_bytes = tied_model(rng, "float")
    assert inspected(cases, model, "--weights", weights)["model_bytes"] < 1.6 * share * table_bytes
    rows = []
    for flags in [], ["--disable-pass", "ties"]:
        assert cases.run(model, feeds, "--weights", weights, *flags).returncode == 0
        rows.append(np.load(cases.folder / "run" / "e.npy"))
    assert np.array_equal(*rows) and np.allclose(rows[0], runtime(model, feeds)[0], atol=0.15)
