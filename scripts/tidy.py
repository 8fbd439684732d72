"""Runs clang-tidy, remembering outside the checkout what has passed.

usage: tidy.py BUILD_FOLDER JOBS FILE...

Files that the build does not compile, such as headers, are checked through those that include them.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ["MOTE_CACHE"]) / "tidy"


def fingerprint(entry: dict[str, str], settings: bytes) -> str:
    """Covers the file, all that it includes, its flags and the checks, but not where the checkout is."""
    words = shlex.split(entry["command"])
    output = words.index("-o")
    del words[output : output + 2]
    source = subprocess.run([*words, "-E", "-frewrite-includes"], cwd=entry["directory"], capture_output=True).stdout
    whole = settings + entry["command"].encode() + source
    return hashlib.sha256(whole.replace(bytes(ROOT), b"")).hexdigest()


def with_real_compiler(entry: dict[str, str]) -> dict[str, str]:
    """clang-tidy looks for the standard library beside the compiler, but does not follow a link to it."""
    compiler, *flags = shlex.split(entry["command"])
    return entry | {"command": shlex.join([str(Path(compiler).resolve().with_name("clang++")), *flags])}


def check(entry: dict[str, str], database: Path, settings: bytes) -> bool:
    stamp = PASSED / fingerprint(entry, settings)
    if stamp.exists():
        return True
    command = ["clang-tidy", "--quiet", "-p", str(database), entry["file"]]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode == 0:
        stamp.touch()
    else:
        print(result.stdout or result.stderr, end="", flush=True)
    return result.returncode == 0


def main() -> int:
    wanted = {str(Path(name).resolve()) for name in sys.argv[3:]}
    compiled = json.loads((Path(sys.argv[1]) / "compile_commands.json").read_text())
    entries = {entry["file"]: with_real_compiler(entry) for entry in compiled if entry["file"] in wanted}
    database = Path(sys.argv[1]) / "tidy"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(json.dumps(list(entries.values())))
    settings = (ROOT / ".clang-tidy").read_bytes() + subprocess.check_output(["clang-tidy", "--version"]).split(
        b"Host"
    )[0]
    PASSED.mkdir(exist_ok=True)
    with ThreadPoolExecutor(int(sys.argv[2])) as pool:
        passed = list(pool.map(lambda entry: check(entry, database, settings), entries.values()))
    print(f"clang-tidy: {sum(passed)} of {len(passed)} files passed")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
