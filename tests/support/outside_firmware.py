"""Builds and runs firmware that knows mote only as its users' firmware does."""

import subprocess

import numpy as np
import onnx
from board_support import host_case, require_board, skip_for_want_of, tool
from harness import ROOT, Const, Input, make_model
from onnx import helper, numpy_helper

PROJECT = ROOT / "tests" / "firmware" / "outside_firmware"
CORTEX_M4 = "-mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16"


def require_board_and_newlib():
    require_board("mps2-an386")
    if tool("arm-none-eabi-gcc", "-print-file-name=libc.a").strip() == "libc.a":
        skip_for_want_of("newlib")


def assert_check_passes(program):
    """For a program that is linked with start.c."""
    emulator = "qemu-system-arm -M mps2-an386 -nodefaults -display none -semihosting -kernel".split()
    assert subprocess.run([*emulator, program], capture_output=True, timeout=120, check=False).returncode == 42


def c_array(name, path):
    values = numpy_helper.to_array(onnx.load_tensor(path)).tobytes()
    return f"static const unsigned char {name}[] = {{{','.join(map(str, values))}}};\n"


def link_check(program, *inputs, flags=CORTEX_M4, script=PROJECT / "link.ld"):
    """Links C sources, one of which defines `check`, and archives."""
    linking = ["-nostartfiles", f"-Wl,--gc-sections,--entry=reset,-T{script}", "-o", program]
    tool("arm-none-eabi-gcc", *flags.split(), "-std=c99", "-Werror", PROJECT / "start.c", *inputs, *linking)
    return program


def sums_case(folder):
    """A model that compiles quickly and needs the compiler's helpers. Arm's libgcc misrounds its first sum."""
    operands = {"x": Input(np.array([1, -1.5e-10, 3.25])), "axis": Const(np.array(0))}
    return host_case(folder, *make_model([helper.make_node("CumSum", ["x", "axis"], ["y"])], operands, ["y"]))


def check_of(case):
    """A C source whose `check` runs the library `model` on a case with one input and one output."""
    (case / "check.c").write_text(
        c_array("input", case / "test_data_set_0/input_0.pb")
        + c_array("output", case / "test_data_set_0/output_0.pb")
        + """#include "model.h"
        static uint8_t arena[MODEL_ARENA_BYTES] __attribute__((aligned(MODEL_ARENA_ALIGNMENT)));
        int check(void) {
          __builtin_memcpy(model_input_0(arena), input, sizeof input);
          if (model_run(arena) != 0) return 1;
          return __builtin_memcmp(model_output_0(arena), output, sizeof output) != 0 ? 2 : 0;
        }
        """
    )
    return case / "check.c"
