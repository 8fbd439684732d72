"""A library under other build systems: the real ones where they can be installed, and otherwise their commands."""

import base64
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import platformio
import pytest
from board_support import host_case, require, require_compiler, succeed, tool
from harness import Const, Input, data, make_model
from idf_component_tools.manager import ManifestManager
from int8_models import small_network
from onnx import helper
from outside_firmware import (
    CORTEX_M4,
    PROJECT,
    assert_check_passes,
    check_of,
    link_check,
    require_board_and_newlib,
    sums_case,
)
from platformio.package.manifest.parser import ManifestParserFactory
from platformio.package.manifest.schema import ManifestSchema

SOFTFP_M4 = "-mcpu=cortex-m4 -mfloat-abi=softfp -mfpu=fpv4-sp-d16"
# The options for mote, and then the core's build.mcu and flags.
ARDUINO_BOARDS = {
    "nano33ble": ("--cpu cortex-m4", "cortex-m4", SOFTFP_M4),
    "nano33ble by name": ("--board nano33ble", "cortex-m4", SOFTFP_M4),
    "nano33ble soft": ("--cpu cortex-m4 --float-abi soft", "cortex-m4", SOFTFP_M4),
    "nucleo-f446re": ("--cpu cortex-m4", "cortex-m4", CORTEX_M4),
    "portenta": ("--cpu cortex-m7", "cortex-m7", "-mcpu=cortex-m7 -mfloat-abi=softfp -mfpu=fpv5-d16"),
    "teensy4": ("--cpu cortex-m7", "imxrt1062", "-mcpu=cortex-m7 -mfloat-abi=hard -mfpu=fpv5-d16"),
    "pico": ("--board pico", "cortex-m0plus", "-march=armv6-m -mcpu=cortex-m0plus -mthumb"),
    "pico2": ("--cpu cortex-m33", "cortex-m33", "-mcpu=cortex-m33 -march=armv8-m.main+fp+dsp -mfloat-abi=softfp"),
    "esp32c3": ("--cpu rv32imc", "esp32c3", "-march=rv32imc -mabi=ilp32"),
    "esp32c6": ("--cpu rv32imac", "esp32c6", "-march=rv32imac -mabi=ilp32"),
}
ARDUINO_CORE = """
typedef __SIZE_TYPE__ size_t;
extern "C" void* memset(void*, int, size_t);
struct { void begin(long) {} template <class T> void print(T) {} template <class T> void println(T) {} } Serial;
inline unsigned long micros() { return 0; }
inline void delay(unsigned long) {}
"""


@pytest.fixture
def case(tmp_path):
    return sums_case(tmp_path / "case")


def write_library(case, folder, options):
    succeed("firmware", case / "model.onnx", "--library", *options.split(), "-o", folder)
    return folder


def folder_that_arduino_finds(library, mcu, flags):
    """As findExpectedPrecompiledLibFolder in arduino-cli."""
    unit = "-".join(re.findall(r"-mfpu=(\S+)", flags) + re.findall(r"-mfloat-abi=(\S+)", flags))
    return next(folder for folder in (library / "src" / mcu / unit, library / "src" / mcu) if any(folder.glob("*.a")))


@pytest.mark.parametrize("board", ARDUINO_BOARDS)
def test_arduino_links_the_example(case, tmp_path, board):
    options, mcu, flags = ARDUINO_BOARDS[board]
    is_riscv = "rv32" in flags
    require_compiler("rv32" if is_riscv else "cortex")
    library = write_library(case, tmp_path / "library", options)
    assert "\nprecompiled=full\n" in (library / "library.properties").read_text()
    (sketch,) = library.glob("examples/*/*.ino")
    assert sketch.stem == sketch.parent.name
    (tmp_path / "sketch.cpp").write_text(ARDUINO_CORE + sketch.read_text())
    tool(
        ("riscv64-unknown-elf-" if is_riscv else "arm-none-eabi-") + "gcc",
        *f"{flags} -std=gnu++11 -Wall -Wextra -Werror -fno-exceptions -ffreestanding -nostdlib".split(),
        *[f"-Wl,--defsym={name}=_Z4loopv" for name in ("_start", "memcpy", "memmove", "memset")],
        *["-I", library / "src", tmp_path / "sketch.cpp", "-o", tmp_path / "sketch.elf"],
        *["-L", folder_that_arduino_finds(library, mcu, flags), "-lmodel", "-lgcc"],
    )


def compile_as_arduino(library, compiler, flags):
    """Every source under src/, with no flag of the library's own. Paths are relative, so that ccache knows them."""
    sources = sorted(path.relative_to(library) for path in library.glob("src/**/*.cpp"))
    assert len({source.name for source in sources}) == len(sources)
    for source in sources:
        command = ["ccache", compiler, "-Os", *flags.split(), "-std=gnu++2b", "-fno-exceptions", "-ffunction-sections"]
        command += ["-fdata-sections", "-Isrc", "-c", source, "-o", f"{source.name}.o"]
        result = subprocess.run(command, cwd=library, capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stderr
    return [library / f"{source.name}.o" for source in sources]


def float_case(folder, rng):
    nodes = [helper.make_node("MatMul", ["x", "w"], ["p"]), helper.make_node("Tanh", ["p"], ["y"])]
    operands = {"x": Input(data(rng, [3, 37]) / np.float32(9)), "w": Const(data(rng, [37, 5]))}
    return host_case(folder, *make_model(nodes, operands, ["y"]))


def test_portable_sources_give_the_same_bits_with_arduinos_flags(tmp_path, rng, monkeypatch):
    """At -O2 GCC would fuse multiplies and adds on this processor."""
    require_board_and_newlib()
    case = float_case(tmp_path / "case", rng)
    with monkeypatch.context() as without_compilers:
        without_compilers.setenv("PATH", str(Path(sys.executable).parent))
        library = write_library(case, tmp_path / "library", "--cpu portable")
    assert not list(library.rglob("*.a")) and "precompiled" not in (library / "library.properties").read_text()
    objects = compile_as_arduino(library, "arm-none-eabi-g++", CORTEX_M4 + " -O2")
    assert_check_passes(link_check(tmp_path / "main", "-I", library / "src", check_of(case), *objects))


def test_portable_sources_compile_for_xtensa(tmp_path, rng):
    require("xtensa-lx106-elf-g++")
    library = write_library(host_case(tmp_path / "case", *small_network(rng)), tmp_path / "library", "--cpu portable")
    objects = compile_as_arduino(library, "xtensa-lx106-elf-g++", "-ffreestanding")
    tool("xtensa-lx106-elf-ld", "--relocatable", *objects, "-o", tmp_path / "whole.o")
    wanted = set(tool("xtensa-lx106-elf-nm", "--undefined-only", "--just-symbols", tmp_path / "whole.o").split())
    assert {name for name in wanted if not name.startswith("__")} <= {"memcpy", "memmove", "memset", "memcmp"}


def test_portable_library_on_this_machine(case, tmp_path):
    require("cmake", "ninja", "clang++")
    write_library(case, tmp_path / "library", "--cpu portable")
    (tmp_path / "main.c").write_text("int check(void);\nint main(void) { return check(); }\n")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(app C)\nset(CMAKE_CXX_STANDARD 11)\nadd_subdirectory(library)\n"
        f'add_executable(app main.c "{check_of(case)}")\ntarget_link_libraries(app model)\n'
        "set_target_properties(app PROPERTIES LINKER_LANGUAGE C)\n"
    )
    build_with_cmake(tmp_path, "-DCMAKE_C_COMPILER=clang", "-DCMAKE_CXX_COMPILER=clang++")
    tool(tmp_path / "build/app")


def build_with_cmake(folder, *options):
    tool("cmake", "-GNinja", "-S", folder, "-B", folder / "build", *options)
    tool("cmake", "--build", folder / "build", "-j2")


# ESP-IDF reads a component's file twice: as a script, up to where it registers, and then as a subdirectory.
IDF_FIRST_PASS = """
macro(idf_component_register)
  message(STATUS registered)
  return()
endmacro()
set(CMAKE_BUILD_EARLY_EXPANSION 1)
include(model/CMakeLists.txt)
"""
IDF_SECOND_PASS = """
cmake_minimum_required(VERSION 3.20)
project(app C CXX)
function(idf_component_register)
  cmake_parse_arguments(given "" "" "SRCS;INCLUDE_DIRS" ${ARGN})
  if(given_SRCS)
    add_library(__idf_model STATIC ${given_SRCS})
  else()
    add_library(__idf_model INTERFACE)
  endif()
  target_include_directories(__idf_model INTERFACE ${given_INCLUDE_DIRS})
  set(COMPONENT_LIB __idf_model PARENT_SCOPE)
endfunction()
set(ESP_PLATFORM 1)
set(COMPONENT_DIR "${PROJECT_SOURCE_DIR}/model")
add_compile_options(-Wall -Werror=all $<$<COMPILE_LANGUAGE:CXX>:-std=gnu++2b>)
add_subdirectory(model)
add_executable(app case/check.c "${OUTSIDE}/start.c")
target_link_libraries(app __idf_model -nostartfiles "-Wl,--gc-sections,--entry=reset,-T${OUTSIDE}/link.ld")
set_target_properties(app PROPERTIES LINKER_LANGUAGE C)
"""


@pytest.mark.parametrize("cpu", ["cortex-m4", "portable"])
def test_esp_idf_component(case, tmp_path, cpu):
    """Espressif's own code reads the manifest. The build stands in for ESP-IDF's, on a processor that QEMU has."""
    require_board_and_newlib()
    require("cmake", "ninja")
    library = write_library(case, tmp_path / "model", f"--cpu {cpu}")
    assert ManifestManager(library, "model").validation_errors == []
    (tmp_path / "first.cmake").write_text(IDF_FIRST_PASS.replace("model/", f"{library}/"))
    assert "registered" in tool("cmake", "-P", tmp_path / "first.cmake")
    (tmp_path / "CMakeLists.txt").write_text(IDF_SECOND_PASS)
    check_of(case)
    build_with_cmake(tmp_path, f"--toolchain={PROJECT / 'toolchain.cmake'}", f"-DOUTSIDE={PROJECT}")
    assert_check_passes(tmp_path / "build/app")


# PlatformIO's own platforms are downloads, so this is one with only a compiler.
PLATFORM_BUILDER = """
env = DefaultEnvironment()
flags = env.GetProjectOption("custom_flags").split()
env.Replace(CC="arm-none-eabi-gcc", CXX="arm-none-eabi-g++", LINK="arm-none-eabi-gcc", AR="arm-none-eabi-ar")
env.Replace(RANLIB="arm-none-eabi-ranlib")
env.Append(CCFLAGS=[*flags, "-Os", "-ffunction-sections"], CXXFLAGS=["-std=gnu++14", "-fno-exceptions"])
env.Append(LINKFLAGS=[*flags, "-nostartfiles", "-Wl,--gc-sections,--entry=reset,-T$PROJECT_DIR/src/link.ld"])
Default(env.BuildProgram())
"""


@pytest.mark.parametrize(
    ("cpu", "flags", "complaint"),
    [
        ("cortex-m4", CORTEX_M4, None),
        ("cortex-m4", SOFTFP_M4, None),
        ("cortex-m4", "-mcpu=cortex-m4", "--float-abi soft"),
        ("portable", "-mcpu=cortex-m4", None),
    ],
    ids=["hard", "softfp", "soft", "portable"],
)
def test_platformio(case, tmp_path, monkeypatch, cpu, flags, complaint):
    """Runs PlatformIO's builder as `pio run` does, since that command itself downloads SCons."""
    require_board_and_newlib()
    library = write_library(case, tmp_path / "lib/model", f"--cpu {cpu}")
    assert ManifestSchema().load_manifest(ManifestParserFactory.new_from_dir(library).as_dict())["name"] == "model"
    files = {
        "platformio.ini": f"[env:app]\nplatform = {tmp_path / 'platform'}\ncustom_flags = {flags}\n",
        "platform/platform.json": '{"name": "bare", "title": "bare", "description": "", "version": "1.0.0"}',
        "platform/builder.py": PLATFORM_BUILDER,
        **{f"src/{path.name}": path.read_text() for path in (check_of(case), PROJECT / "start.c", PROJECT / "link.ld")},
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setenv("PLATFORMIO_CORE_DIR", str(tmp_path / "core"))
    monkeypatch.setenv("PLATFORMIO_SETTING_ENABLE_TELEMETRY", "no")
    variables = {"PIOENV": "app", "PROJECT_CONFIG": tmp_path / "platformio.ini"}
    variables["BUILD_SCRIPT"] = tmp_path / "platform/builder.py"
    command = [sys.executable, "-m", "SCons", "-Q", "-f", Path(platformio.__file__).with_name("builder") / "main.py"]
    command += [f"{key}={base64.urlsafe_b64encode(str(value).encode()).decode()}" for key, value in variables.items()]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300, check=False)
    if complaint:
        assert result.returncode != 0 and complaint in result.stderr
    else:
        assert result.returncode == 0, result.stdout + result.stderr
        assert_check_passes(tmp_path / ".pio/build/app/program")
