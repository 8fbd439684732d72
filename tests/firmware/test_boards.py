"""Firmware images, in QEMU. Nothing here touches hardware: a serial port is a pseudo-terminal of the test's own."""

import json
import os
import select
import shutil
import subprocess

import numpy as np
import onnx
import pytest
from board_support import (
    QEMU_BOARDS,
    SHARED,
    host_case,
    pseudo_terminal,
    refusal,
    require_board,
    skip_for_want_of,
    succeed,
    tool,
)
from harness import ROOT, Const, Input, data, ints, make_model, mote
from int8_models import Builder, add_convolutions, add_others, add_products
from onnx import helper

M4 = "mps2-an386"
DEMO = ROOT / "examples" / "model"


def verify(board, *cases_and_flags):
    require_board(board)
    assert succeed("verify", "--board", board, *cases_and_flags).endswith(" passed, 0 failed\n")


def one_node(op, operands, **attributes):
    return make_model([helper.make_node(op, list(operands), ["y"], "the_node", **attributes)], operands, ["y"])


@pytest.mark.parametrize("board", QEMU_BOARDS)
def test_small_network(board, network):
    verify(board, network)


@pytest.mark.parametrize("board", [M4, "mps3-an547"])
def test_microkernels_give_the_bits_of_the_host(board, tmp_path, rng):
    b = Builder(rng)
    for add in (add_products, add_convolutions, add_others):
        add(b)
    verify(board, host_case(tmp_path / "layers", *b.model()))


@pytest.mark.parametrize("board", [board for board in QEMU_BOARDS if board != "microbit"])
def test_mlperf_tiny(board):
    if not SHARED.is_dir():
        skip_for_want_of("../shared")
    verify(board, SHARED / "tiny")


@pytest.mark.parametrize("flags", [[M4], ["mps3-an547", "--flush-subnormals"], ["riscv32-virt"]])
def test_float_model(flags):
    verify(flags[0], DEMO, *flags[1:])


def test_helium_keeps_subnormals_unless_asked(tmp_path):
    tiny = np.full(16, 1e-40, np.float32)
    case = host_case(tmp_path / "case", *one_node("Add", {"a": Input(tiny), "b": Input(tiny)}))
    verify("mps3-an547", case)
    assert "is 0, expected" in mote("verify", case, "--board", "mps3-an547", "--flush-subnormals").stdout


def test_dynamic_shapes_use_the_complete_runtime(tmp_path, rng):
    model, feeds = one_node("Concat", {"a": Input(data(rng, [2, 3]), [0]), "b": Const(data(rng, [1, 3]))}, axis=0)
    case = host_case(tmp_path / "case", model, feeds, {"a": data(rng, [0, 3])}, {"a": data(rng, [40, 3])})
    verify(M4, case)
    np.save(tmp_path / "large.npy", data(rng, [1000, 3]))
    assert "does not fit" in refusal("run", case / "model.onnx", tmp_path / "large.npy", "--board", "microbit")


def test_sizes_read_from_an_input_are_not_planned(tmp_path, rng):
    model, feeds = one_node("Reshape", {"x": Input(data(rng, [6])), "sizes": Input(ints(2, 3))})
    verify(M4, host_case(tmp_path / "case", model, feeds, {**feeds, "sizes": ints(6, 1)}))


def test_failing_step_is_named(cases, rng):
    require_board(M4)
    result = cases.run(*one_node("Gather", {"x": Input(data(rng, [4])), "at": Input(ints(9))}), "--board", M4)
    assert result.returncode == 1 and "the_node" in result.stderr and "9" in result.stderr


def test_image_files_and_what_they_link(network, tmp_path):
    require_board("microbit")
    out = tmp_path / "out"
    report = succeed("firmware", network / "model.onnx", "--board", "microbit", "-o", out, "--emulate")
    assert f"{(out / 'firmware.bin').stat().st_size} of 262144 bytes" in report and "instructions" in report
    assert (out / "firmware.hex").read_text().splitlines()[-1] == ":00000001FF"
    symbols = tool("arm-none-eabi-nm", "--demangle", out / "firmware.elf")
    assert "slot_depthwise_i8" in symbols
    # The Cortex-M0 has no float unit, so any float arithmetic would show as a library routine.
    for absent in ("__aeabi_f", "__aeabi_d", "malloc", "prepare", "slot_max_pool_i8", "mote_load"):
        assert absent not in symbols


def test_bench_counts_exactly(network):
    require_board(M4)
    first, second = (json.loads(succeed("bench", network / "model.onnx", "--board", M4, "--json")) for _ in range(2))
    assert first == second
    # No instruction makes more than two of the 370,000 products.
    assert 185_000 < first["instructions"] < 2_000_000
    assert 200 < first["stack_bytes"] < 2048
    assert first["ram_bytes"] >= first["arena_bytes"] + first["stack_bytes"]
    # Three activations of 3,200 bytes would be alive at once if no layer worked in place.
    assert 6400 < first["arena_bytes"] < 9600 + 1024


def test_steps_are_ordered_to_save_memory(tmp_path, rng):
    require_board(M4)
    nodes = [helper.make_node("Concat", [f"x{i}"] * 8, [f"wide{i}"], axis=0) for i in range(6)]
    nodes += [helper.make_node("Gather", [f"wide{i}", "at"], [f"y{i}"]) for i in range(6)]
    operands = {f"x{i}": Input(data(rng, [64])) for i in range(6)} | {"at": Input(ints(3, 500))}
    case = host_case(tmp_path / "case", *make_model(nodes, operands, [f"y{i}" for i in range(6)]))
    verify(M4, case)
    assert json.loads(succeed("bench", case / "model.onnx", "--board", M4, "--json"))["arena_bytes"] < 2 * 2048


@pytest.mark.parametrize(("memory", "weights", "rows"), [("RAM", 8, 3000), ("flash", 300, 1)])
def test_model_that_does_not_fit(tmp_path, rng, memory, weights, rows):
    require_board("microbit")
    b = Builder(rng)
    b.output(b.dense(b.input([rows, 3 * weights]), 3 * weights, weights))
    onnx.save(b.model()[0], tmp_path / "large.onnx")
    message = refusal("firmware", tmp_path / "large.onnx", "--board", "microbit", "-o", tmp_path / "out")
    assert f"bytes of {memory}, and the board has" in message
    assert ("72000 bytes: input" if memory == "RAM" else "270012 bytes: a constant of node") in message
    assert not (tmp_path / "out").exists()


def test_board_folder_outside_the_project(network, tmp_path):
    folder = shutil.copytree(ROOT / "embedded" / "boards" / M4, tmp_path / "my board")
    description = json.loads((folder / "board.json").read_text())
    (folder / "board.json").write_text(json.dumps({**description, "ram": {"origin": "0x20100000", "bytes": 20000}}))
    verify(str(folder), network)
    assert "microbit" in refusal("verify", network, "--board", "no-such-board")


def test_missing_compiler_is_named(network, tmp_path, monkeypatch):
    monkeypatch.setenv("MOTE_ARM_PREFIX", str(tmp_path / "arm-none-eabi-"))
    message = refusal("firmware", network / "model.onnx", "--board", M4, "-o", tmp_path / "out")
    assert "arm-none-eabi-g++ is needed" in message and "apt install gcc-arm-none-eabi" in message


def test_missing_emulator_is_named(network, tmp_path):
    require_board(M4)
    folder = shutil.copytree(ROOT / "embedded" / "boards" / M4, tmp_path / "board")
    (folder / "board.json").write_text(
        (folder / "board.json").read_text().replace("qemu-system-arm", "qemu-system-absent")
    )
    message = refusal("bench", network / "model.onnx", "--board", folder)
    assert "qemu-system-absent is needed" in message and "apt install" in message


def test_stack_overflow_is_reported(network, tmp_path):
    require_board(M4)
    folder = shutil.copytree(ROOT / "embedded" / "boards" / M4, tmp_path / "board")
    description = json.loads((folder / "board.json").read_text())
    # With RAM below the stack, the processor itself notices nothing.
    (folder / "board.json").write_text(json.dumps({**description, "ram": {"origin": "0x20100000", "bytes": 20000}}))
    script = (ROOT / "embedded" / "firmware" / "link.ld").read_text()
    (folder / "link.ld").write_text(script.replace("+ mote_stack_bytes", "+ 512"))
    assert "stack ran out" in refusal("bench", network / "model.onnx", "--board", folder)


def test_serial_port(network, tmp_path):
    require_board("riscv32-virt")
    succeed("firmware", network / "model.onnx", "--board", "riscv32-virt", "-o", tmp_path)
    emulator = "qemu-system-riscv32 -M virt -bios none -nodefaults -display none -serial stdio -kernel".split()
    with pseudo_terminal() as (controller, device, port):
        board = subprocess.Popen([*emulator, tmp_path / "firmware.elf"], stdin=controller, stdout=controller)
        try:
            # QEMU changes the terminal's settings as it starts, so the command must come after.
            assert select.select([device], [], [], 60)[0]
            assert succeed("verify", network, "--port", port) == "1 passed, 0 failed\n"
            # A conversation that broke off in the middle of a frame does not spoil the next.
            os.write(device, b"\x7eS\x01\x7d")
            assert succeed("verify", network, "--port", port) == "1 passed, 0 failed\n"
            assert "holds another model" in refusal("run", DEMO / "model.onnx", DEMO / "sample.npy", "--port", port)
        finally:
            board.kill()
            board.wait()


def test_silent_port():
    with pseudo_terminal() as (_, _, port):
        assert "does not answer" in refusal("run", DEMO / "model.onnx", DEMO / "sample.npy", "--port", port)
