"""`mote firmware --library`, used as an outside project would use it."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from board_support import host_case, refusal, require, require_board, require_compiler, skip_for_want_of, succeed, tool
from harness import ROOT, Input, data, make_model, mote
from int8_models import small_network
from onnx import helper, numpy_helper

PROJECT = Path(__file__).with_name("outside_firmware")
DEMO = ROOT / "examples" / "model"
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


def identity(folder, name="x", dynamic=()):
    model, _ = make_model(
        [helper.make_node("Transpose", [name], ["y"])], {name: Input(np.zeros([2, 3]), dynamic)}, ["y"]
    )
    onnx.save(model, folder / "small.onnx")
    return folder / "small.onnx"


@pytest.mark.parametrize("from_source", ["OFF", "ON"])
def test_two_libraries_share_an_arena(tmp_path, rng, from_source):
    require_board_and_newlib()
    require("cmake", "ninja")
    image = {"image": np.abs(data(rng, [1, 1, 28, 28]))}
    models = {
        "first": small_network(rng),
        "other": small_network(rng, 7),
        "demo": (onnx.load(DEMO / "model.onnx"), image),
    }
    arrays = ""
    for name, (model, feeds) in models.items():
        data_set = host_case(tmp_path / name, model, feeds) / "test_data_set_0"
        arrays += c_array(f"{name}_input", data_set / "input_0.pb")
        arrays += c_array(f"{name}_output", data_set / f"output_{len(model.graph.output) - 1}.pb")

    written = tmp_path / "written"
    for library, names in {"first": ["first"], "second": ["other", "demo"]}.items():
        paths = [tmp_path / name / "model.onnx" for name in names]
        succeed("firmware", *paths, "--library", "--cpu", "cortex-m4", "--name", library, "-o", written / library)
    libraries = shutil.move(written, tmp_path / "moved")
    (libraries / "cases.h").write_text(arrays)

    settings = {
        "CMAKE_SYSTEM_NAME": "Generic",
        "CMAKE_TRY_COMPILE_TARGET_TYPE": "STATIC_LIBRARY",
        "CMAKE_C_COMPILER": "arm-none-eabi-gcc",
        "CMAKE_CXX_COMPILER": "arm-none-eabi-g++",
        "CMAKE_C_FLAGS": CORTEX_M4,
        "LIBRARIES": libraries,
        "FIRST_FROM_SOURCE": from_source,
    }
    build = tmp_path / "build"
    tool("cmake", "-GNinja", "-S", PROJECT, "-B", build, *(f"-D{key}={value}" for key, value in settings.items()))
    tool("cmake", "--build", build, "-j2")
    assert_check_passes(build / "outside")


@pytest.mark.parametrize(
    ("cpu", "archive"),
    [
        (["cortex-m0plus"], "cortex-m0plus"),
        (["cortex-m33", "--float-abi", "softfp"], "cortex-m33/fpv5-sp-d16-softfp"),
        (["cortex-m85"], "cortex-m85/fpv5-d16-hard"),
        (["rv32imafc"], "rv32imafc"),
    ],
)
def test_processors(tmp_path, cpu, archive):
    require_compiler(cpu[0])
    succeed("firmware", identity(tmp_path), "--library", "--cpu", *cpu, "-o", tmp_path / "out")
    assert (tmp_path / "out" / "src" / archive / "libmodel.a").read_bytes().startswith(b"!<arch>")
    assert f"src/{archive}/libmodel.a" in (tmp_path / "out" / "zephyr" / "CMakeLists.txt").read_text()


def test_port_names_stay_text(tmp_path):
    require_compiler()
    name = '*/ "\\\n#error ??/ @name@ é'
    succeed("firmware", identity(tmp_path, name), "--library", "--cpu", "cortex-m4", "-o", tmp_path)
    (tmp_path / "name.c").write_text('#include "src/model.h"\nconst char name[] = MODEL_INPUT_0_NAME;\n')
    tool("arm-none-eabi-gcc", "-std=c99", "-pedantic", "-Werror", "-c", tmp_path / "name.c", "-o", tmp_path / "name.o")
    assert name.encode() + b"\0" in (tmp_path / "name.o").read_bytes()


@pytest.mark.parametrize("labels", [["walk", 'say "é"', "walk on"], [7, -2, 30]])
def test_a_classifier_gives_plain_arrays(tmp_path, labels):
    require_board_and_newlib()
    kind = "strings" if isinstance(labels[0], str) else "ints"
    scores = {"coefficients": [1.0, 0.0, 0.0, 1.0, 0.5, 0.5], f"classlabels_{kind}": labels}
    keys = {f"classlabels_{kind.replace('ints', 'int64s')}": labels}
    nodes = [
        helper.make_node("LinearClassifier", ["x"], ["label", "scores"], domain="ai.onnx.ml", **scores),
        helper.make_node("ZipMap", ["scores"], ["maps"], domain="ai.onnx.ml", **keys),
    ]
    onnx.save(make_model(nodes, {"x": Input(np.zeros([1, 2], np.float32))}, ["label", "maps"])[0], tmp_path / "m.onnx")
    succeed("firmware", tmp_path / "m.onnx", "--library", "--cpu", "cortex-m4", "-o", tmp_path)
    if kind == "strings":
        checks = """static const char* const names[] = MODEL_OUTPUT_0_LABELS;
            static const char* const keys[MODEL_OUTPUT_1_LABEL_COUNT] = MODEL_OUTPUT_1_LABELS;
            if (strcmp(names[*model_output_0(arena)], "say \\"é\\"") || strcmp(keys[2], "walk on")) return 3;"""
    else:
        checks = """static const int64_t keys[MODEL_OUTPUT_1_LABEL_COUNT] = MODEL_OUTPUT_1_LABELS;
            if (*model_output_0(arena) != -2 || keys[0] != 7 || keys[1] != -2 || keys[2] != 30) return 3;"""
    (tmp_path / "main.c").write_text(
        f"""#include <string.h>
        #include "src/model.h"
        static uint8_t arena[MODEL_ARENA_BYTES] __attribute__((aligned(MODEL_ARENA_ALIGNMENT)));
        int check(void) {{
          const float* scores = model_output_1(arena);
          model_input_0(arena)[0] = 1;
          model_input_0(arena)[1] = 4;
          if (model_run(arena) != 0) return 1;
          if (MODEL_OUTPUT_1_COUNT != 3 || scores[0] != 1 || scores[1] != 4 || scores[2] != 2.5f) return 2;
          {checks}
          return 0;
        }}"""
    )
    files = [tmp_path / "main.c", PROJECT / "start.c", *tmp_path.glob("src/**/libmodel.a")]
    linking = ["-nostartfiles", f"-Wl,--gc-sections,--entry=reset,-T{PROJECT / 'link.ld'}"]
    tool("arm-none-eabi-gcc", *CORTEX_M4.split(), "-std=c99", "-Werror", *files, *linking, "-o", tmp_path / "main")
    assert_check_passes(tmp_path / "main")


def test_refusals(tmp_path):
    library = ["firmware", identity(tmp_path, dynamic=[0]), "--library", "-o", tmp_path / "out"]
    assert "--shape" in refusal(*library, "--cpu", "cortex-m4")
    assert "cortex-m55" in refusal(*library, "--cpu", "pentium")
    assert "no float unit" in refusal(*library, "--cpu", "cortex-m0", "--float-abi", "hard")
    assert mote(*library, "--cpu", "cortex-m4", "--name", "a-b").returncode == 2
    assert not (tmp_path / "out").exists()
