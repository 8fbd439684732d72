"""Adds to the record of what has been released, and never changes what is in it.

usage: python tests/compatibility/freeze.py

Run it before a release, after `scripts/test python`. For each kernel that no frozen file uses yet, it converts one of
the cases that those tests left in build/pytest, and keeps it with the outputs that the test's oracle gave. It also
records the present schemas and public surface.
"""

import json
import shutil
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

import onnx
from surface import FROZEN, MOTE, ROOT, SNAPSHOT, all_features, current_surface, features_of, frozen_features

LARGEST_CASE = 40_000
WEIGHTED = {"Conv", "Gemm", "MatMul"}
# Some kernels and weight layouts are written only on request.
OPTIONS = [["--weights", name] for name in ("f16", "bf16", "int8", "int4")] + [
    ["--board", "mps2-an386"],
    ["--state", "auto"],
    ["--max-arena", "250000"],
    ["--stream", "x:2=6"],
]


def kind_of(graph):
    """Models of one kind nearly always use the same kernels."""
    operators = frozenset(node.op_type for node in graph.node)
    types = tuple(port.type.tensor_type.elem_type for port in graph.input[:1])
    attributes = [each for node in graph.node for each in node.attribute]
    precision = tuple(each.i for each in attributes if each.name in ("bits", "accuracy_level"))
    return operators, types, bool(graph.initializer), precision


def small_cases():
    """(bytes, folder, operators) for the smallest and the largest case of each kind."""
    kinds = defaultdict(list)
    for model in (ROOT / "build/pytest").glob("**/case_*/model.onnx"):
        sizes = {path.name: path.stat().st_size for path in [model, *model.parent.glob("test_data_set_0/*")]}
        # An output with next to no elements would show little.
        if sum(sizes.values()) <= LARGEST_CASE and sizes.get("output_0.pb", 0) > 20:
            kind = kind_of(onnx.load(model).graph)
            kinds[kind].append((sum(sizes.values()), model.parent, kind[0]))
    return sorted({case for cases in kinds.values() for case in (min(cases), max(cases))})


def freeze(case, options, target):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "case"
        shutil.copytree(case / "test_data_set_0", folder / "test_data_set_0")
        (folder / "data.json").write_text(json.dumps(json.loads((case / "data.json").read_text())) + "\n")
        for words in ["convert", case / "model.onnx", "-o", folder / "model.mote", *options], ["verify", folder]:
            if subprocess.run([MOTE, *words], capture_output=True).returncode != 0:
                return False
        shutil.copytree(folder, target)
    return True


def freeze_models():
    missing = all_features() - frozen_features()
    cases = small_cases()
    for options in [], *OPTIONS:
        usable = [(size, case) for size, case, operators in cases if missing and (not options or operators & WEIGHTED)]
        left = [(features_of(case / "model.onnx", *options), size, case) for size, case in usable]
        while left := [entry for entry in left if entry[0] & missing]:
            best = max(left, key=lambda entry: len(entry[0] & missing) / (entry[1] + 4000))
            left.remove(best)
            features, _, case = best
            if freeze(case, options, FROZEN / min(features & missing)):
                missing -= features
    for flags in sorted((ROOT / "build/pytest").glob("**/case_*/flags.json")):
        if missing and sum(path.stat().st_size for path in flags.parent.rglob("*")) <= 2 * LARGEST_CASE:
            options = json.loads(flags.read_text())
            features = features_of(flags.with_name("model.onnx"), *options)
            if features & missing and freeze(flags.parent, options, FROZEN / min(features & missing)):
                missing -= features
    if missing:
        raise SystemExit(f"no small passing case in build/pytest uses: {', '.join(sorted(missing))}")


def main():
    shutil.copytree(ROOT / "format", FROZEN / "schemas", dirs_exist_ok=True, ignore=shutil.ignore_patterns("contract*"))
    recorded = set(SNAPSHOT.read_text().splitlines()) if SNAPSHOT.exists() else set()
    SNAPSHOT.write_text("".join(f"{line}\n" for line in sorted(recorded | current_surface())))
    freeze_models()


if __name__ == "__main__":
    main()
