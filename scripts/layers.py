"""Checks that each of the files named includes only what its part of the project may use."""

import re
import sys
from pathlib import Path

RUNTIME = ["format/", "runtime/"]
# Each may use those before it.
CONVERTER = """error host/ onnx/ write/pieces.h convert.h graph/ builders/ import/ lower/ passes/ write/ bands/
    quantize/ data/""".split()
# A part is the longest of these prefixes that a path has.
MAY_USE = {
    "format/": [],
    "runtime/": ["format/"],
    "runtime/product/": ["runtime/simd/"],
    **{f"converter/{part}": RUNTIME + [f"converter/{p}" for p in CONVERTER[:at]] for at, part in enumerate(CONVERTER)},
    "converter/": RUNTIME,
    "embedded/": RUNTIME,
    "firmware/": [*RUNTIME, "converter/", "embedded/"],
    "web/": [*RUNTIME, "converter/"],
    "native/": [*RUNTIME, "converter/", "web/runtime/"],
    "cli/": [*RUNTIME, "converter/", "embedded/", "firmware/", "web/", "native/"],
}


def faults_in(path: str) -> list[str]:
    part = max((part for part in MAY_USE if path.startswith(part)), key=len, default=None)
    return [
        f"{path}: {part} may not include {header}"
        for header in re.findall(r'^\s*#\s*include ["<](.+?)[">]', Path(path).read_text(), re.MULTILINE)
        if part and header.startswith((*MAY_USE, "tests/", "../")) and not header.startswith((part, *MAY_USE[part]))
    ]


if __name__ == "__main__":
    sys.exit("\n".join(fault for path in sys.argv[1:] for fault in faults_in(path)) or None)
