"""--stream."""

import json

import numpy as np
import onnx
import pytest
from board_support import refusal, require_board, succeed
from harness import given, mote, pick, runtime
from random_networks import Network

BOARD = "mps2-an386"


def random_network(seed, quantized):
    """Over time alone, or with frequency on either side of it. Gives the axis of time too."""
    rng = np.random.default_rng(seed)
    shape, axis = [([1, 3, 96], 2), ([1, 2, 96, 5], 2), ([1, 2, 5, 96], 3)][seed % 3]
    net = Network(rng, quantized, shape)
    net.conv(pick(rng, 4, 16), keeps_size=seed % 2 == 0)
    layers = [net.bottleneck, net.residual, net.pool, net.concat, lambda: net.conv(pick(rng, 7, 16))]
    for index in rng.permutation(len(layers))[:3]:
        layers[index]()
        if rng.random() < 0.2:
            net.output()
    if seed % 4 == 0:
        net.finish(net.b.node("GlobalAveragePool", net.x.real))
    net.pointwise(3)
    net.output()
    return *net.b.model(), axis


def run(path, feeds, *flags):
    for name, array in feeds.items():
        np.save(path.parent / f"{name}.in.npy", array)
    folder = path.with_suffix(".outputs")
    succeed("run", path, *(f"{name}={path.parent / name}.in.npy" for name in feeds), "-o", folder, *flags)
    return {file.stem: np.load(file) for file in folder.iterdir()}


def check_stream(tmp_path, model, feeds, axis, hop, runs, *flags):
    """Each run is a new process, so it is handed the state of the last."""
    onnx.save(model, tmp_path / "model.onnx")
    ((name, signal),) = feeds.items()
    whole, streamed = tmp_path / "whole.mote", tmp_path / "streamed.mote"
    succeed("convert", tmp_path / "model.onnx", "-o", whole, *flags)
    succeed("convert", tmp_path / "model.onnx", "-o", streamed, "--stream", f"{name}:{axis}={hop}", *flags)
    window, state = np.zeros_like(signal), {}
    for number in range(runs):
        fresh = signal.take(range(number * hop, (number + 1) * hop), axis, mode="wrap")
        window = np.concatenate([window, fresh], axis).take(range(hop, hop + signal.shape[axis]), axis)
        outputs = run(streamed, {name: fresh, **state}, "--deterministic", *flags)
        for output, expected in run(whole, {name: window}, "--deterministic").items():
            assert outputs[output].tobytes() == expected.tobytes(), f"{output} in run {number}"
        state = {key.removesuffix(".next"): value for key, value in outputs.items() if key.endswith(".next")}
    return [json.loads(succeed("inspect", path, "--json")) for path in (whole, streamed)]


@pytest.mark.parametrize("quantized", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_a_stream_gives_the_bits_of_the_latest_window(tmp_path, seed, quantized):
    hop = [12, 6, 24, 1, 5, 96, 18][seed % 7]
    check_stream(tmp_path, *random_network(seed, quantized), hop, 6)


@pytest.mark.parametrize(("seed", "quantized"), [(0, True), (2, False)])
def test_a_board_streams_too(tmp_path, seed, quantized):
    require_board(BOARD)
    check_stream(tmp_path, *random_network(seed, quantized), 12, 2, "--board", BOARD)


def strided(rng):
    net = Network(rng, False, [1, 4, 200])
    net.conv(8, kernel_shape=[5], strides=[2])
    net.conv(8, kernel_shape=[3], strides=[3])
    net.output()
    return net.b.model()


def test_the_window_starts_as_zeros(cases, rng):
    model, feeds = strided(rng)
    feeds["x"][..., :-6] = 0
    cases.flags = ["--stream", "x:2=6"]
    cases.add(model, {"x": feeds["x"][..., -6:]}, oracle=given(*runtime(model, feeds)))


def test_only_new_rows_are_computed(tmp_path, rng):
    whole, streamed = check_stream(tmp_path, *strided(rng), 2, 6, 3)
    work = [sum(step["multiply_adds"] for step in facts["steps"]) for facts in (whole, streamed)]
    assert work == [98 * 8 * 20 + 32 * 8 * 24, 3 * 8 * 20 + 1 * 8 * 24]


@pytest.mark.parametrize(("hop", "op", "better"), [(3, "Conv", 4), (8, "Conv", 12)])
def test_a_hop_that_saves_nothing_is_explained(tmp_path, rng, hop, op, better):
    model, feeds = strided(rng)
    check_stream(tmp_path, model, feeds, 2, hop, 3)
    note = mote("convert", tmp_path / "model.onnx", "-o", tmp_path / "m.mote", "--stream", f"x:2={hop}").stderr
    node = [node.name for node in model.graph.node if node.op_type == op][hop % 2 == 0]
    assert f'a hop of {hop} saves nothing from node "{node}"' in note and f"A hop of {better}," in note


@pytest.mark.parametrize(
    ("setting", "message"),
    [("y:2=4", "no such input"), ("x:3=4", "has no axis 3"), ("x:-1=201", "from 1 to the window's 200, not 201")],
)
def test_a_stream_that_cannot_be_is_refused(tmp_path, rng, setting, message):
    onnx.save(strided(rng)[0], tmp_path / "model.onnx")
    assert message in refusal("convert", tmp_path / "model.onnx", "-o", tmp_path / "m.mote", "--stream", setting)
