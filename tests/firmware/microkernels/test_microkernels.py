"""The checks in tests/runtime/product, on the targets that GoogleTest does not reach."""

import itertools
import json
import platform
import subprocess
from pathlib import Path

import pytest
from board_support import require, require_board, tool
from bochs import run_in_bochs
from harness import ROOT

HERE = Path(__file__).parent
SOURCES = [HERE / "program.cpp", *sorted((ROOT / "runtime/product").rglob("*.cpp"))]
FLAGS = ["-std=c++20", "-O2", "-ffreestanding", "-nostdlib", "-fno-exceptions", "-fno-rtti", "-ffp-contract=off"]
FLAGS += ["-fno-math-errno", "-fno-threadsafe-statics", "-ffunction-sections", "-Wno-psabi", f"-I{ROOT}"]
AVX2 = ["-mavx2", "-mfma", "-mf16c"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512vl", "-mavx512bw", "-mavx512dq"]
ARM = ["arm-none-eabi-g++", "-mthumb", "-mfloat-abi=hard"]
# Each board's compiler, and a row that only it runs.
BOARDS = {
    "mps2-an386": ([*ARM, "-mcpu=cortex-m4", "-mfpu=fpv4-sp-d16"], "arm_dsp"),
    "mps3-an547": ([*ARM, "-mcpu=cortex-m55+nomve.fp"], "helium"),
}


def expect_all_to_pass(lines, row):
    assert [line for line in lines if not line.endswith(" passes")] == []
    assert any(row in line for line in lines)


@pytest.mark.parametrize("board", BOARDS)
def test_on_a_board(board, tmp_path):
    require_board(board)
    compiler, row = BOARDS[board]
    firmware, folder = ROOT / "embedded/firmware", ROOT / "embedded/boards" / board
    facts = json.loads((folder / "board.json").read_text())
    ram = int(facts["ram"]["origin"], 0)
    symbols = {
        "flash_origin": facts["flash"]["origin"],
        "ram_origin": ram,
        "ram_end": ram + facts["ram"]["bytes"],
        "stack_bytes": 16384,
    }
    image = tmp_path / "program.elf"
    tool(
        *compiler,
        *FLAGS,
        *["-U__INT32_TYPE__", "-D__INT32_TYPE__=int", "-U__UINT32_TYPE__", "-D__UINT32_TYPE__=unsigned"],
        *SOURCES,
        *[firmware / "start_cortex_m.cpp", firmware / "memory.cpp", folder / "board.cpp"],
        *[f"-Wl,--defsym=mote_{name}={value}" for name, value in symbols.items()],
        *["-Wl,--gc-sections,--nmagic", "-T", firmware / "link.ld", "-lgcc", "-o", image],
    )
    command = ["timeout", "120", *facts["qemu"], "-display", "none", "-serial", "stdio", "-kernel", image]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as qemu:
        lines = list(itertools.takewhile("end".__ne__, itertools.chain(map(str.strip, qemu.stdout), ["cut short"])))
        qemu.terminate()
    expect_all_to_pass(lines, row)


def test_with_relaxed_simd(tmp_path):
    require("clang++", "wasm-ld", "node")
    module = tmp_path / "program.wasm"
    tool(
        *["clang++", "--no-default-config", "--target=wasm32", "-msimd128", "-mrelaxed-simd"],
        *FLAGS,
        *SOURCES,
        *["-Wl,--no-entry,--allow-undefined,--export=check_microkernels", "-o", module],
    )
    *lines, last = tool("node", HERE / "run.mjs", module).splitlines()
    assert last == "end"
    expect_all_to_pass(lines, "wasm")


def run_hosted(compiler, flags, folder, runner=()):
    hosted = [flag for flag in FLAGS if flag not in ("-nostdlib", "-ffreestanding")]
    program = folder / "program"
    if not program.exists():
        tool(compiler, *hosted, *flags, *SOURCES, HERE / "hosted.cpp", "-o", program)
    *lines, last = tool(*runner, program).splitlines()
    assert last == "end"
    return lines


def processor_has(flags):
    features = Path("/proc/cpuinfo").read_text().split()
    return platform.machine() == "x86_64" and all(flag.removeprefix("-m") in features for flag in flags)


@pytest.mark.skipif(not processor_has(AVX2), reason="the processor has no AVX2")
def test_with_avx2(tmp_path):
    require("clang++")
    expect_all_to_pass(run_hosted("clang++", [*AVX2, "-DMOTE_WIDE", "-fuse-ld=lld"], tmp_path), "kSmallQuad")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the compiler is not for x86-64")
def test_with_avx512(tmp_path):
    """On the processor where it has VNNI too, and otherwise on an emulated one."""
    require("clang++")
    flags = [*AVX512, "-DMOTE_WIDE"]
    if processor_has([*AVX512, "avx512_vnni"]):
        lines = run_hosted("clang++", [*flags, "-fuse-ld=lld"], tmp_path)
    else:
        require("bochs")
        *lines, last = run_in_bochs([*SOURCES, ROOT / "embedded/firmware/memory.cpp"], [*FLAGS, *flags], tmp_path)
        assert last == "end"
    expect_all_to_pass(lines, "kQuadByteMatrix")


def test_on_arm64(tmp_path):
    require("aarch64-linux-gnu-g++", "qemu-aarch64")
    for cpu, has_dot_product in [("cortex-a76", True), ("cortex-a72", False)]:
        lines = run_hosted("aarch64-linux-gnu-g++", ["-static", "-DMOTE_WIDE"], tmp_path, ["qemu-aarch64", "-cpu", cpu])
        expect_all_to_pass(lines, "kSmallQuad")
        assert ("kQuadByteMatrix passes" in lines) == has_dot_product
