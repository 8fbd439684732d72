"""Firmware that gets its model after it has been linked: as a blob of weights, or as a .mote file for the C API."""

import struct
import subprocess
import zlib

import numpy as np
import onnx
from board_support import host_case, require, skip_for_want_of, succeed, tool
from harness import ROOT
from int8_models import Builder, small_network
from onnx import numpy_helper
from outside_firmware import PROJECT, c_array, check_of, link_check, require_board_and_newlib, sums_case

BLOB_AT = 0x20200000
# 0 for the expected output, and otherwise what refused the blob.
CHECK = """
#include <string.h>
#include "model.h"
static uint8_t arena[MODEL_ARENA_BYTES] __attribute__((aligned(MODEL_ARENA_ALIGNMENT)));
int check(void) {
  const uint32_t* given = (const uint32_t*)%d;
  const model_weights* weights = (const model_weights*)given;
  const int verdict = model_check_weights((const char*)given + given[0], given[1], &weights);
  if (verdict != 0) return weights == 0 && model_run_with(weights, arena) == -1 ? verdict : 10;
  if (model_output_0_scale(weights) != %r || model_output_0_zero_point(weights) != %d) return 11;
  memcpy(model_input_0(arena), input, sizeof input);
  if (model_run_with(weights, arena) != 0) return 12;
  return memcmp(model_output_0(arena), output, sizeof output) != 0 ? 13 : 0;
}
"""
DAMAGED, OF_ANOTHER_GRAPH, MISALIGNED, PASSED = 1, 2, 3, 42


def run(program, memory):
    """With each address holding its bytes."""
    command = [*"qemu-system-arm -M mps2-an386 -nodefaults -display none -semihosting -kernel".split(), program]
    for address, contents in memory.items():
        program.with_name(hex(address)).write_bytes(contents)
        command += ["-device", f"loader,file={program.with_name(hex(address))},addr={address},force-raw=on"]
    return subprocess.run(command, capture_output=True, timeout=120, check=False).returncode


def trained(folder, seed, width=16, dead=0):
    """Each seed gives other weights, scales and zero points."""
    b = Builder(np.random.default_rng(seed))
    hidden = b.quantize(b.node("Relu", b.dense(b.input([1, 20]), 20, width)))
    bias = next(operand.array for operand in b.operands.values() if operand.array.dtype == np.int32)
    bias[:dead] = -(10**8)
    b.output(b.dense(hidden, width, 5))
    model, feeds = b.model()
    case = host_case(folder, model, feeds)
    succeed("firmware", case / "model.onnx", "--library", "--cpu", "cortex-m4", "--replaceable", "-o", case)
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    last = next(node for node in model.graph.node if node.output[0] == model.graph.output[0].name)
    return case, [constants[name].item() for name in last.input[1:]]


def test_blob_of_retrained_weights(tmp_path):
    require_board_and_newlib()
    first, _ = trained(tmp_path / "first", 1)
    retrained, encoding = trained(tmp_path / "retrained", 2, dead=8)
    other, _ = trained(tmp_path / "other", 2, width=12)
    arrays = [c_array(name, retrained / f"test_data_set_0/{name}_0.pb") for name in ("input", "output")]
    (tmp_path / "check.c").write_text("".join(arrays) + CHECK % (BLOB_AT, *encoding))
    program = link_check(tmp_path / "main", "-I", first / "src", tmp_path / "check.c", *first.glob("src/*/*-hard/*.a"))
    assert "model_data" not in tool("arm-none-eabi-nm", program)

    def outcome(blob, offset=16, spare=0):
        return run(program, {BLOB_AT: struct.pack("<II", offset, len(blob) + spare).ljust(offset, b"\0") + blob})

    blob = (retrained / "model.weights").read_bytes()
    assert struct.unpack_from("<4sI", blob) == (b"motw", zlib.crc32(blob[8:]))
    assert outcome(blob) == outcome(blob, spare=4096) == PASSED
    assert outcome((first / "model.weights").read_bytes()) == 11
    assert outcome((other / "model.weights").read_bytes()) == OF_ANOTHER_GRAPH
    assert outcome(blob, offset=20) == MISALIGNED
    for at in (0, 4, 8, 15, 16, 44, len(blob) // 2, len(blob) - 1):
        assert outcome(blob[:at] + bytes([blob[at] ^ 0x10]) + blob[at + 1 :]) == DAMAGED
    for other_bytes in (blob[:-1], blob[:20], b"", b"\xff" * len(blob)):
        assert outcome(other_bytes) == DAMAGED


def test_weights_have_a_section_of_their_own(tmp_path):
    require_board_and_newlib()
    case, _ = trained(tmp_path / "case", 1)
    external = "  .weights 0x00300000 : { *(.rodata.mote_model.model_data) }\n"
    (tmp_path / "link.ld").write_text((PROJECT / "link.ld").read_text().replace("{\n", "{\n" + external, 1))
    inputs = ["-I", case / "src", check_of(case), *case.glob("src/*/*-hard/*.a")]
    program = link_check(tmp_path / "main", *inputs, script=tmp_path / "link.ld")
    assert "00300000 R model_data" in tool("arm-none-eabi-nm", program) and run(program, {}) == PASSED


def test_c_api_cross_compiles_and_loads_any_file(tmp_path, rng):
    require_board_and_newlib()
    require("cmake", "ninja")
    headers = subprocess.run("arm-none-eabi-g++ -xc++ -M -".split(), input=b"#include <vector>", capture_output=True)
    if headers.returncode != 0:
        skip_for_want_of("libstdc++-arm-none-eabi-dev")
    quickly = ["-DMOTE_RUNTIME_OPTIMIZATION=-Os", f"-DCMAKE_CXX_COMPILER_LAUNCHER=ccache;base_dir={ROOT}"]
    project = ["-S", PROJECT.with_name("loading_firmware"), "-B", tmp_path]
    tool("cmake", "-GNinja", *project, f"--toolchain={PROJECT / 'toolchain.cmake'}", *quickly)
    subprocess.run(["cmake", "--build", tmp_path], check=True)
    assert "malloc" not in tool("arm-none-eabi-nm", tmp_path / "loading")

    def sized(contents):
        return struct.pack("<I12x", len(contents)) + contents

    for case in (host_case(tmp_path / "network", *small_network(rng)), sums_case(tmp_path / "sums")):
        succeed("convert", case / "model.onnx", "-o", case / "model.mote")
        file = (case / "model.mote").read_bytes()
        given, expected = (
            sized(numpy_helper.to_array(onnx.load_tensor(case / f"test_data_set_0/{name}_0.pb")).tobytes())
            for name in ("input", "output")
        )
        assert run(tmp_path / "loading", {0x20200000: sized(file), 0x20300000: given, 0x20380000: expected}) == PASSED
    assert run(tmp_path / "loading", {0x20200000: sized(file[: len(file) // 2])}) == 1
