"""The check of who may include whom."""

import subprocess
import sys

import pytest
from harness import ROOT


@pytest.mark.parametrize(
    ("path", "header", "is_allowed"),
    [
        ("converter/builders/a.cpp", "converter/graph/node.h", True),
        ("converter/graph/a.cpp", "converter/builders/movement.h", False),
        ("converter/convert.cpp", "converter/quantize/compress.h", True),
        ("runtime/core/a.cpp", "converter/error.h", False),
        ("runtime/product/a.cpp", "runtime/core/step.h", False),
        ("firmware/a.cpp", "cli/files.h", False),
        ("firmware/a.cpp", "../cli/files.h", False),
        ("cli/a.cpp", "firmware/board.h", True),
    ],
)
def test_includes_point_one_way(tmp_path, path, header, is_allowed):
    (tmp_path / path).parent.mkdir(parents=True)
    (tmp_path / path).write_text(f'#include <vector>\n#include "{header}"\n')
    command = [sys.executable, ROOT / "scripts" / "layers.py", path]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (result.returncode == 0, header in result.stderr) == (is_allowed, not is_allowed)
