"""`mote firmware --library`, used as an outside project would use it."""

import json
import re
import shutil

import numpy as np
import onnx
import pytest
from board_support import (
    board_folder,
    host_case,
    refusal,
    require,
    require_board,
    require_compiler,
    succeed,
    tool,
)
from graph_text import nodes_of
from harness import ROOT, Input, data, make_model, mote
from int8_models import small_network
from onnx import helper
from outside_firmware import (
    CORTEX_M4,
    PROJECT,
    assert_check_passes,
    c_array,
    check_of,
    link_check,
    require_board_and_newlib,
    sums_case,
)

DEMO = ROOT / "examples" / "model"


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


ARM_UNITS = {"m0": "", "m0plus": "", "m3": "", "m23": "", "m4": "fpv4-sp-d16", "m7": "fpv5-d16", "m33": "fpv5-sp-d16"}
ARM_UNITS |= {"m55": "auto", "m85": "auto"}
ABIS = ["soft", "softfp", "hard"]
# With the flags that firmware for each is usually built with. GCC 12 does not know the M85.
TARGETS = [
    (f"cortex-{core}", abi, f"-mcpu=cortex-{core.replace('85', '55')} -mfloat-abi={abi} -mfpu={unit or 'auto'}")
    for core, unit in ARM_UNITS.items()
    for abi in (ABIS if unit else ["soft"])
] + [
    ("rv32imc", "soft", "-march=rv32imc -mabi=ilp32"),
    ("rv32imac", "soft", "-march=rv32imac -mabi=ilp32"),
    ("rv32imafc", "soft", "-march=rv32imac -mabi=ilp32"),
    ("rv32imafc", "softfp", "-march=rv32imac -mabi=ilp32"),
    ("rv32imafc", "hard", "-march=rv32imafc -mabi=ilp32f"),
]


def test_every_processor_is_among_the_targets(tmp_path):
    known = refusal("firmware", "any.onnx", "--library", "--cpu", "z80", "-o", tmp_path).split("one of: ")[1]
    assert set(known.strip().split(", ")) == {cpu for cpu, _, _ in TARGETS} | {"portable"}


@pytest.mark.parametrize(("cpu", "abi", "flags"), TARGETS, ids=[f"{cpu}-{abi}" for cpu, abi, _ in TARGETS])
def test_outside_program_links(tmp_path, cpu, abi, flags):
    require_compiler(cpu)
    case = sums_case(tmp_path / "case")
    succeed("firmware", case / "model.onnx", "--library", "--cpu", cpu, "--float-abi", abi, "-o", tmp_path)
    archive = tmp_path / re.search(r"src/\S+\.a", (tmp_path / "zephyr" / "CMakeLists.txt").read_text())[0]
    prefix = "riscv64-unknown-elf-" if cpu.startswith("rv") else "arm-none-eabi-"
    # There is no C library for RISC-V here, so the functions that the docs ask of one stand in as addresses.
    given = [f"-Wl,--defsym={name}=check" for name in ("memcpy", "memmove", "memset", "memcmp")]
    options = [
        *flags.split(),
        "-ffreestanding",
        "-nostdlib",
        "-Wl,--entry=check,--no-warn-rwx-segments,--fatal-warnings",
    ]
    tool(prefix + "gcc", *options, *given, "-I", tmp_path / "src", check_of(case), archive, "-lgcc", "-o", case / "elf")
    if abi == "soft":
        assert not re.search(r"Tag_FP_arch|Tag_RISCV_arch.*_f\d", tool(prefix + "readelf", "-A", case / "elf"))


@pytest.mark.parametrize("abi", ABIS)
def test_rv32imafc_runs_with_each_abi(tmp_path, abi):
    require_board("riscv32-virt")
    folder = shutil.copytree(board_folder("riscv32-virt"), tmp_path / "board")
    facts = json.loads((folder / "board.json").read_text())
    (folder / "board.json").write_text(json.dumps({**facts, "cpu": "rv32imafc", "float_abi": abi}))
    assert succeed("verify", sums_case(tmp_path / "case"), "--board", folder) == "1 passed, 0 failed\n"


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
    assert_check_passes(link_check(tmp_path / "main", tmp_path / "main.c", *tmp_path.glob("src/*/*-hard/libmodel.a")))


def test_archives_of_other_processors_are_named(tmp_path):
    require_compiler()
    library = ["firmware", identity(tmp_path), "--library", "-o", tmp_path, "--cpu"]
    assert mote(*library, "cortex-m3").stderr == mote(*library, "cortex-m3").stderr == ""
    assert "src/cortex-m3/libmodel.a" in mote(*library, "cortex-m0").stderr


def test_refusals(tmp_path):
    library = ["firmware", identity(tmp_path, dynamic=[0]), "--library", "-o", tmp_path / "out"]
    assert "--shape" in refusal(*library, "--cpu", "cortex-m4")
    assert "cortex-m55" in refusal(*library, "--cpu", "pentium")
    assert "no float unit" in refusal(*library, "--cpu", "cortex-m0", "--float-abi", "hard")
    assert "your own build" in refusal(*library, "--cpu", "portable", "--float-abi", "hard")
    assert mote(*library, "--cpu", "cortex-m4", "--name", "a-b").returncode == 2
    assert not (tmp_path / "out").exists()


def test_state_lasts_changes_at_once_and_is_each_models_own(tmp_path):
    require_board_and_newlib()
    # a is the last x and b the one before. The run fails if `at` is not 0.
    nodes = nodes_of("s = Sum(x, a, b) y = Gather(s, at) a2 = Identity(x) b2 = Identity(a) old = Identity(b)")
    inputs = {name: Input(np.zeros([1], np.float32)) for name in "xab"} | {"at": Input(np.zeros([], np.int64))}
    model, _ = make_model(nodes, inputs, ["y", "a2", "b2", "old"])
    for name in "one", "two":
        onnx.save(model, tmp_path / f"{name}.onnx")
    pairs = ["--state", "a2=a", "--state", "b2=b"]
    models = [tmp_path / "one.onnx", tmp_path / "two.onnx"]
    succeed("firmware", *models, *pairs, "--library", "--cpu", "cortex-m4", "--name", "model", "-o", tmp_path)
    (tmp_path / "main.c").write_text(
        """#include <string.h>
        #include "src/model.h"
        static uint8_t arena[MODEL_ARENA_BYTES] __attribute__((aligned(MODEL_ARENA_ALIGNMENT)));
        static float run(float x, int at) {
          memset(arena + MODEL_STATE_BYTES, 0x55, MODEL_ARENA_BYTES - MODEL_STATE_BYTES);
          *model_two_input_0(arena) = -3;
          *model_two_input_3(arena) = 0;
          if (model_two_run(arena) != 0) return -2;
          *model_one_input_0(arena) = x;
          *model_one_input_3(arena) = at;
          return model_one_run(arena) == 0 ? *model_one_output_0(arena) : -1;
        }
        int check(void) {
          memset(arena, 0x55, sizeof arena);
          model_one_reset(arena);
          model_two_reset(arena);
          if (run(1, 0) != 1 || run(10, 0) != 11 || run(7, 5) != -1 || run(100, 0) != 111) return 1;
          if (run(1000, 0) != 1110 || *model_one_output_3(arena) != 10 || *model_one_output_2(arena) != 100) return 2;
          model_one_reset(arena);
          return run(5, 0) == 5 && *model_two_input_2(arena) == -3 ? 0 : 3;
        }"""
    )
    assert_check_passes(link_check(tmp_path / "main", tmp_path / "main.c", *tmp_path.glob("src/*/*-hard/libmodel.a")))
