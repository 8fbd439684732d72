"""examples/c, built in both of the ways that a user's project can get the runtime."""

import os
import subprocess

import pytest
from cli_support import DEMO, ROOT, Mote


def run(*words):
    result = subprocess.run(list(map(str, words)), capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def classify(mote, *cmake_options):
    build = mote.folder / "build"
    run("cmake", "-G", "Ninja", "-S", ROOT / "examples/c", "-B", build, "-DCMAKE_C_COMPILER=clang", *cmake_options)
    run("cmake", "--build", build)
    mote("convert", DEMO / "model.onnx", "-o", "model.mote")
    assert run(build / "classify", mote.folder / "model.mote", DEMO / "sample.npy").startswith("class 9,")
    return build


@pytest.fixture(autouse=True)
def compiler(monkeypatch):
    monkeypatch.setenv("CXX", "clang++")


def test_find_package(tmp_path):
    run("cmake", "--install", ROOT / "build/release", "--prefix", tmp_path / "prefix")
    build = classify(Mote([tmp_path / "prefix/bin/mote"], tmp_path), f"-DCMAKE_PREFIX_PATH={tmp_path / 'prefix'}")
    assert not list(build.rglob("libmote_runtime.a"))


def test_fetch_content_needs_only_flatbuffers(native, tmp_path, monkeypatch):
    include = os.path.join(os.environ["MOTE_CACHE"], "include")
    monkeypatch.setenv("MOTE_CACHE", str(tmp_path / "nothing"))
    quickly = [
        "-DMOTE_RUNTIME_OPTIMIZATION=-O0",
        "-DMOTE_WIDE_KERNELS=OFF",
        f"-DCMAKE_CXX_COMPILER_LAUNCHER=ccache;base_dir={ROOT}",
    ]
    build = classify(native, f"-DMOTE_FLATBUFFERS_INCLUDE={include}", *quickly)
    assert list(build.rglob("libmote_runtime.a"))
