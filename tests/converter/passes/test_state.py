"""`--state`: which pairs it stores, and that a cache laid out to grow in place gives what the plain model does."""

import numpy as np
import onnx
import pytest
from graph_text import inspected, nodes_of
from harness import Input, data, make_model, mote


def cached_product(rng, past="past", present="present", axis=2):
    shape = [2, 3, 4, 5]
    text = f"{present} = Concat<axis={axis}>({past}, x) y = MatMul({present}, w)"
    operands = {past: Input(data(rng, shape), [axis]), "x": Input(data(rng, shape), [axis])}
    operands["w"] = Input(data(rng, [10 if axis == 3 else 5, 2]))
    return make_model(nodes_of(text), operands, ["y", present])


def kernels(cases, model, *flags):
    return [step["kernel"] for step in inspected(cases, model, *flags)["steps"]]


@pytest.mark.parametrize("axis", range(4))
def test_a_cache_grows_along_any_axis(cases, rng, axis):
    model, feeds = cached_product(rng, axis=axis)
    cases.flags = ["--state", "auto"]
    cases.add(model, feeds)
    assert "extend" in kernels(cases, model, *cases.flags)
    assert "extend" not in kernels(cases, model)


@pytest.mark.parametrize(
    ("past", "present"),
    [("past_key_values_0_key", "present_0_key"), ("past_0", "present0"), ("past_key_self_3", "present_key_self_3")],
)
def test_auto_pairs_by_name(cases, rng, past, present):
    assert "extend" in kernels(cases, cached_product(rng, past, present)[0], "--state", "auto")


def test_run_starts_from_an_empty_cache(cases, rng):
    model, feeds = cached_product(rng)
    for axis, name in (2, "seen"), (0, "batch"):
        model.graph.input[0].type.tensor_type.shape.dim[axis].dim_param = name
    model.graph.input[1].type.tensor_type.shape.dim[0].dim_param = "batch"
    del feeds["past"]
    result = cases.run(model, feeds, "--state", "present=past")
    assert result.returncode == 0, result.stderr
    np.testing.assert_array_equal(np.load(cases.folder / "run/present.npy"), feeds["x"])


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (["auto"], "automatically"),
        (["absent=before"], 'no output "absent"; it has "y", "after"'),
        (["after=absent"], 'no input "absent"'),
        (["after=before", "y=before"], "once"),
        (["after"], "--state takes a setting"),
    ],
)
def test_refusals(tmp_path, rng, settings, words):
    onnx.save(cached_product(rng, "before", "after")[0], tmp_path / "model.onnx")
    flags = [word for setting in settings for word in ("--state", setting)]
    result = mote("convert", tmp_path / "model.onnx", "-o", tmp_path / "model.mote", *flags)
    assert result.returncode != 0 and words in result.stderr
