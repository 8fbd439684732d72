"""Lists what users can depend on, a name to a line."""

import ast
import json
import os
import re
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
FROZEN = HERE / "format-1"
SNAPSHOT = HERE / "surface.txt"
MOTE = str(Path(os.environ.get("MOTE", ROOT / "build/mote")).resolve())
CONTROL_STEPS = {"jump", "jumpunless", "move", "append"}


def printed(*words):
    return subprocess.run([MOTE, *words], capture_output=True, text=True).stdout


def all_features():
    """Every slot, which covers the weight layouts too, and every kind of control step."""
    slots = (ROOT / "runtime/kernels/slots.def").read_text()
    return set(re.findall(r"^MOTE_SLOT\((\w+)\)", slots, re.MULTILINE)) | CONTROL_STEPS


def features_of(model, *options):
    """Nothing when the model is refused."""
    found = json.loads(printed("inspect", model, "--json", *options) or '{"kernels": [], "steps": []}')
    return set(found["kernels"]) | ({step["kernel"] for step in found["steps"]} & CONTROL_STEPS)


def frozen_features():
    return set().union(*map(features_of, FROZEN.glob("*/model.mote")))


def without_comments(path):
    return re.sub(r"/\*.*?\*/|//[^\n]*", "", path.read_text(), flags=re.DOTALL)


def c_surface():
    """Whole declarations, and the place of each field, since a program may have been compiled against them."""
    for header in ROOT.glob("*/include/mote/*.h"):
        text = without_comments(header)
        yield from re.findall(r"#define MOTE_(?!FORMAT_VERSION)\w+ \S+", text)
        text = " ".join(re.sub(r'#.*|extern "C" \{', "", text).split())
        compound = r"typedef (?:struct|enum) (\w+) \{(.*?)\} \w+;"
        for name, body in re.findall(compound, text):
            if ";" in body:
                yield from (f"{name} field {k}: {field.strip()}" for k, field in enumerate(body.split(";")[:-1]))
            else:
                yield from (f"{name}: {value.strip()}" for value in body.split(","))
        yield from (declaration.strip() for declaration in re.sub(compound, "", text).split(";")[:-1])


def js_surface():
    """Entry points, exported names, their members, and the strings that a type lists."""
    package = json.loads((ROOT / "package.json").read_text())
    yield from (f"import {package['name']}{entry[1:]}" for entry in package["exports"])
    for types in (ROOT / "web/types").glob("*.d.ts"):
        owner = None
        for line in without_comments(types).splitlines():
            if declared := re.match(r"export (?:declare )?(?:class|const|function|interface|type) (\w+)", line):
                owner = f"{types.name} {declared[1]}"
                yield owner
            elif member := re.match(r"  (?:readonly |static |\| )*('\w+'|\w+(?=\??[:(<]))", line):
                yield f"{owner} {member[1]}"


def python_surface():
    """Exported functions and classes, with their arguments and members."""
    package = ROOT / "native/python/mote_onnx"
    exported = re.findall(r'"(\w+)"', (package / "__init__.py").read_text().split("__all__")[1])
    pending = [("", node) for path in package.glob("*.py") for node in ast.parse(path.read_text()).body]
    for owner, node in pending:
        name = node.target.id if isinstance(node, ast.AnnAssign) else getattr(node, "name", "_")
        if not name.startswith("_") and (owner or name in exported):
            yield owner + name
            if isinstance(node, ast.ClassDef):
                pending += [(f"{name}.", member) for member in node.body]
            elif isinstance(node, ast.FunctionDef):
                yield from (f"{owner}{name} {each.arg}" for each in node.args.args + node.args.kwonlyargs)


def json_keys(value, path):
    if isinstance(value, list):
        for item in value:
            yield from json_keys(item, path + "[]")
    elif isinstance(value, dict) and not path.endswith((".metadata", ".weight_bytes")):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from json_keys(item, f"{path}.{key}")


def cli_surface():
    for command in re.findall(r"^  (\w+) ", printed("--help"), re.MULTILINE):
        yield command
        yield from (f"{command} {flag}" for flag in re.findall(r"^  (-\S+)", printed(command, "--help"), re.MULTILINE))
    for command, *options in ["inspect"], ["bench", "--runs=1"]:
        found = json.loads(printed(command, ROOT / "examples/model/model.onnx", "--json", *options))
        yield from json_keys(found, f"{command} --json ")


def current_surface():
    parts = {"c": c_surface(), "cli": cli_surface(), "format": all_features(), "js": js_surface()}
    parts["python"] = python_surface()
    return {f"{part}: {line}" for part, lines in parts.items() for line in lines}
