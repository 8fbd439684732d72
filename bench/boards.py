"""Prints `mote bench --board` for a folder of models beside another runtime's figures, as Markdown.

usage: python bench/boards.py FOLDER [PEER.json]

FOLDER holds NAME/model.onnx. PEER.json, by default FOLDER/tflm.json, is {board: {NAME: {figure: number}}}.
The exit status is 1 unless mote is ahead by the margins below. The counts repeat exactly, however busy the machine is.
"""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean

# The largest share of the peer's figure, for each model and in the geometric mean.
LIMITS = {
    "instructions": (1.0, 1 / 1.3),
    "runtime_flash_bytes": (0.5, 0.5),
    "model_bytes": (1.0, 1.0),
    "ram_bytes": (1.0, 0.75),
}
MOTE = shlex.split(os.environ.get("MOTE", "")) or [str(Path(__file__).resolve().parents[1] / "build" / "mote")]


def measure(board: str, model: Path) -> dict[str, int]:
    command = [*MOTE, "bench", str(model), "--board", board, "--json"]
    figures: dict[str, int] = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return figures


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def compare(board: str, folder: Path, peer: dict[str, dict[str, int]]) -> list[str]:
    """Prints one board's rows, and returns the limits that were missed."""
    shares: dict[str, list[float]] = {figure: [] for figure in LIMITS}
    for name, theirs in peer.items():
        ours = measure(board, folder / name / "model.onnx")
        for figure in LIMITS:
            shares[figure].append(ours[figure] / theirs[figure])
        print_row(board, name, *(f"{ours[figure]:,} ({shares[figure][-1]:.2f})" for figure in LIMITS))
    print_row(board, "geometric mean", *(f"({geometric_mean(shares[figure]):.2f})" for figure in LIMITS))
    return [
        f"{figure} on {board}"
        for figure, (each, mean) in LIMITS.items()
        if max(shares[figure]) > each or geometric_mean(shares[figure]) > mean
    ]


def main() -> int:
    if len(sys.argv) not in (2, 3):
        print(__doc__, file=sys.stderr)
        return 2
    folder = Path(sys.argv[1])
    peers = json.loads((Path(sys.argv[2]) if len(sys.argv) == 3 else folder / "tflm.json").read_text())
    print_row("board", "model", *(f"`{figure}`" for figure in LIMITS))
    print_row("---", "---", *("---:" for _ in LIMITS))
    missed = [limit for board, peer in peers.items() for limit in compare(board, folder, peer)]
    if missed:
        print("missed:", ", ".join(missed), file=sys.stderr)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
