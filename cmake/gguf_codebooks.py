"""usage: gguf_codebooks.py ONNX_PACKAGE HEADER

Writes the codebooks that ONNX defines for DequantizePacked as C++ arrays, taking them from the onnx package.
"""

import runpy
import sys
from pathlib import Path

package, header = map(Path, sys.argv[1:])
codebooks = runpy.run_path(str(package / "reference" / "ops" / "_gguf_codebooks.py"))["CODEBOOKS"]
lines = ["#pragma once", "#include <cstdint>", "namespace mote::convert::gguf {"]
for name, (_width, levels, bits, digits) in codebooks.items():
    entries = [levels[(byte >> shift) % 2**bits] for byte in bytes.fromhex(digits) for shift in range(0, 8, bits)]
    lines.append(f"inline constexpr int8_t {name}[] = {{{','.join(map(str, entries))}}};")
header.write_text("\n".join([*lines, "}", ""]))
