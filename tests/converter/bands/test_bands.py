"""--max-arena, and --board on a model that does not fit as it is."""

import json
import re

import numpy as np
import onnx
import pytest
from board_support import host_case, refusal, require_board, succeed
from harness import Input, pick
from random_networks import Network

BOARD = "mps2-an386"


def random_network(seed, quantized):
    rng = np.random.default_rng(seed)
    sizes = [int(rng.integers(900, 1100))] if seed % 5 == 4 else rng.integers(33, 50, 2).tolist()
    net = Network(rng, quantized, [2 if seed % 7 == 6 else 1, 3, *sizes])
    net.conv(pick(rng, 5, 8, 16), keeps_size=True)
    layers = [net.bottleneck, net.residual, net.pool, net.concat, lambda: net.conv(pick(rng, 7, 16, 20))]
    for index in rng.permutation(len(layers))[:3]:
        layers[index]()
        if rng.random() < 0.2:
            net.output()
    if not quantized:
        [net.resize, net.transposed, net.excite][seed % 3]()
    net.bottleneck()
    net.output()
    return net.b.model()


def least_arena(path, *flags):
    message = refusal("convert", path, "-o", path.with_suffix(".mote"), "--max-arena", 1, *flags)
    return int(re.search(r"the least is (\d+)", message)[1])


def outputs_of(path, feeds):
    folder = path.with_suffix(".outputs")
    for name, array in feeds.items():
        np.save(path.parent / f"{name}.npy", array)
    succeed("run", path, *(f"{name}={path.parent / name}.npy" for name in feeds), "-o", folder)
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def converted(path, name, *flags):
    succeed("convert", path, "-o", path.with_name(name), *flags)
    return path.with_name(name), json.loads(succeed("inspect", path.with_name(name), "--json"))


@pytest.mark.parametrize("quantized", [False, True])
@pytest.mark.parametrize("seed", range(10))
def test_bands_give_the_same_bits_in_less_memory(tmp_path, seed, quantized):
    model, feeds = random_network(seed, quantized)
    path = tmp_path / "model.onnx"
    onnx.save(model, path)
    # Small int8 tensors gain only where no tables are kept for the steps.
    flags = ["--board", BOARD] if quantized else []
    whole, facts = converted(path, "whole.mote", *flags)
    least = least_arena(path, *flags)
    banded, banded_facts = converted(path, "banded.mote", "--max-arena", least, *flags)
    assert "append_rows" in banded_facts["kernels"] and "append_rows" not in facts["kernels"]
    assert quantized or banded_facts["arena_bytes"] <= least < facts["arena_bytes"]
    assert outputs_of(banded, feeds) == outputs_of(whole, feeds)


@pytest.mark.parametrize(("seed", "quantized"), [(1, True), (2, False)])
def test_a_board_gives_the_bits_of_the_host_without_bands(tmp_path, seed, quantized):
    require_board(BOARD)
    case = host_case(tmp_path / "case", *random_network(seed, quantized))
    least = least_arena(case / "model.onnx", "--board", BOARD)
    assert "1 passed" in succeed("verify", case, "--board", BOARD, "--max-arena", least)
    figures = json.loads(succeed("bench", case / "model.onnx", "--board", BOARD, "--max-arena", least, "--json"))
    assert figures["arena_bytes"] == least


def wide_in_the_middle(rng, quantized=True, size=64):
    net = Network(rng, quantized, [1, 3, size, size])
    net.pointwise(48)
    net.conv(48, 48, kernel_shape=[3, 3], pads=[1] * 4, strides=[2, 2])
    net.pointwise(4)
    net.output()
    return net


def test_a_board_takes_bands_by_itself_only_when_it_must(tmp_path, rng):
    require_board("netduinoplus2")
    case = host_case(tmp_path / "case", *wide_in_the_middle(rng).b.model())
    assert "1 passed" in succeed("verify", case, "--board", "netduinoplus2")
    assert "take_rows" in converted(case / "model.onnx", "small.mote", "--board", "netduinoplus2")[1]["kernels"]
    assert "take_rows" not in converted(case / "model.onnx", "large.mote", "--board", BOARD)[1]["kernels"]


def test_a_looser_limit_takes_fewer_bands(tmp_path, rng):
    path = tmp_path / "model.onnx"
    onnx.save(wide_in_the_middle(rng, quantized=False).b.model()[0], path)
    counts = [len(converted(path, "m.mote", "--max-arena", limit)[1]["steps"]) for limit in (300_000, 700_000, 2**31)]
    assert counts[0] > counts[1] > counts[2] == len(converted(path, "m.mote")[1]["steps"])


def test_the_layers_before_a_branch_go_in_bands(cases, rng):
    net = wide_in_the_middle(rng, quantized=False, size=40)
    arms = {
        f"{arm}_branch": onnx.helper.make_graph(
            [onnx.helper.make_node(op, [net.x.real], [arm])], arm, [], [onnx.helper.make_empty_tensor_value_info(arm)]
        )
        for arm, op in (("then", "Neg"), ("else", "Tanh"))
    }
    net.b.operands["flag"] = Input(np.array(True))
    net.b.outputs = [net.b.node("If", "flag", **arms)]
    model, feeds = net.b.model()
    cases.flags = ["--max-arena", "250000"]
    cases.add(model, feeds, {**feeds, "flag": np.array(False)})
    assert "append_rows" in converted(cases.folder / "case_0/model.onnx", "m.mote", *cases.flags)[1]["kernels"]


def test_a_limit_out_of_reach_names_what_stops_it(tmp_path, rng):
    net = Network(rng, False, [1, 3, 40, 40])
    net.pointwise(32)
    wide = net.x.real
    net.b.outputs = [net.b.node("ReduceMax", net.b.node("CumSum", wide, net.b.constant(np.int64(2))))]
    onnx.save(net.b.model()[0], tmp_path / "model.onnx")
    message = refusal("convert", tmp_path / "model.onnx", "-o", tmp_path / "model.mote", "--max-arena", 100_000)
    assert "cannot be brought down to 100000 bytes" in message
    assert re.search(r'204800 bytes: the result of node "v\d+" \(\w+\), float32 \[1, 32, 40, 40\]', message)
    assert not (tmp_path / "model.mote").exists()


def test_a_limit_needs_fixed_shapes(tmp_path, rng):
    net = wide_in_the_middle(rng, quantized=False)
    net.b.operands["x"].dynamic = [2]
    onnx.save(net.b.model()[0], tmp_path / "model.onnx")
    flags = ["-o", tmp_path / "model.mote", "--max-arena", 700_000]
    assert 'fixed shapes, unlike "x"' in refusal("convert", tmp_path / "model.onnx", *flags)
    succeed("convert", tmp_path / "model.onnx", *flags, "--dim", "x_2=64")
