"""Runs freestanding x86-64 code on a processor with AVX-512 and VNNI, which Bochs emulates and QEMU does not."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

HERE = Path(__file__).resolve().parent
# Debian's Bochs has no headless display, but `term` draws on a pseudo-terminal of its own.
SETTINGS = """\
cpu: model={model}, reset_on_triple_fault=0
megs: 32
romimage: file=program.rom
port_e9_hack: enabled=1
display_library: term
sound: driver=dummy
panic: action=fatal
"""


def run_in_bochs(
    sources: Sequence[Path], flags: Sequence[str], folder: Path, model: str = "tigerlake", timeout: float = 300
) -> list[str]:
    """The lines that `check_microkernels` prints. Raises if it faults or runs out of time."""
    link = ["-nostdlib", "-static", "-fuse-ld=lld", "-Wl,--gc-sections", "-T", HERE / "bochs.ld", "-lgcc"]
    build = ["clang++", *flags, "-fno-pic", *sources, HERE / "bochs.S", *link, "-o", folder / "program.rom"]
    subprocess.run(build, check=True)
    (folder / "bochsrc").write_text(SETTINGS.format(model=model))
    run = subprocess.run(
        ["bochs", "-f", "bochsrc"],
        input="continue\n",  # Debian's Bochs starts in its debugger.
        cwd=folder,
        env={**os.environ, "TERM": "dumb"},
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,  # The status is 1 even after a shutdown.
    )
    if "Shutdown port: shutdown requested" not in run.stderr:
        raise RuntimeError(f"Bochs stopped early:\n{run.stdout}\n{run.stderr[-2000:]}")
    # The debugger shares the output: it writes up to its prompt, and a line as it leaves.
    return run.stdout.partition("<bochs:1> continue\n")[2].rpartition("(0).[")[0].splitlines()
