"""What the tests of boards and of libraries share."""

import contextlib
import json
import os
import shutil
import subprocess
import tty
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import pytest
from harness import ROOT, Feeds, mote
from onnx import numpy_helper

QEMU_BOARDS = ["mps2-an386", "mps3-an547", "microbit", "netduinoplus2", "riscv32-virt"]
DESK_BOARDS = ["pico", "nano33ble", "nrf52840dk", "nucleo-f446re", "nucleo-h743zi"]
SHARED = ROOT.parent / "shared"


def skip_for_want_of(name: str) -> None:
    pytest.skip(f"{name} is missing")


def require(*programs: str) -> None:
    for program in programs:
        if shutil.which(program) is None:
            skip_for_want_of(program)


def require_compiler(cpu: str = "cortex-m4") -> None:
    require("riscv64-unknown-elf-g++" if cpu.startswith("rv32") else "arm-none-eabi-g++")


def board_folder(board: str) -> Path:
    """Of one of mote's own boards, or the folder itself."""
    return ROOT / "embedded" / "boards" / board


def require_board(board: str) -> None:
    facts = json.loads((board_folder(board) / "board.json").read_text())
    require_compiler(facts["cpu"])
    require(facts["qemu"][0] if "qemu" in facts else {"renode": "renode", "rp2040js": "node"}[facts["emulator"]])


def require_shared() -> None:
    if not SHARED.is_dir():
        pytest.skip("there is no ../shared")


@contextlib.contextmanager
def pseudo_terminal() -> Iterator[tuple[int, int, str]]:
    controller, device = os.openpty()
    tty.setraw(device)
    try:
        yield controller, device, os.ttyname(device)
    finally:
        os.close(controller)
        os.close(device)


def succeed(*arguments: object) -> str:
    result = mote(*arguments)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def refusal(*arguments: object) -> str:
    result = mote(*arguments)
    assert result.returncode == 1, result.stdout + result.stderr
    return result.stderr


def tool(*command: object) -> str:
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=300, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def host_case(folder: Path, model: onnx.ModelProto, *data_sets: Feeds) -> Path:
    """A case whose expected outputs are, bit for bit, what mote computes on this machine."""
    folder.mkdir()
    onnx.save(model, folder / "model.onnx")
    (folder / "data.json").write_text('{"exact": true}')
    for number, feeds in enumerate(data_sets):
        data_set = folder / f"test_data_set_{number}"
        data_set.mkdir()
        operands = []
        for index, port in enumerate(model.graph.input):
            onnx.save_tensor(numpy_helper.from_array(feeds[port.name]), data_set / f"input_{index}.pb")
            operands.append(f"{port.name}={data_set}/input_{index}.pb")
        succeed("run", folder / "model.onnx", *operands, "--deterministic", "-o", data_set)
        for index, port in enumerate(model.graph.output):
            array = np.load(data_set / f"{port.name}.npy")
            onnx.save_tensor(numpy_helper.from_array(array), data_set / f"output_{index}.pb")
    return folder
