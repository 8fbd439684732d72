"""What the tests of boards and of libraries share."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from harness import ROOT, Feeds, mote
from onnx import numpy_helper

BOARDS = ["mps2-an386", "mps3-an547", "microbit", "netduinoplus2", "riscv32-virt"]
SHARED = ROOT.parent / "shared"


def skip_for_want_of(name: str) -> None:
    pytest.skip(f"{name} is missing")


def require(*programs: str) -> None:
    for program in programs:
        if shutil.which(program) is None:
            skip_for_want_of(program)


def require_board(board: str) -> None:
    is_riscv = board.startswith("riscv")
    require(
        *(("riscv64-unknown-elf-g++", "qemu-system-riscv32") if is_riscv else ("arm-none-eabi-g++", "qemu-system-arm"))
    )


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
