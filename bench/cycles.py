"""Models the cycles that one run of each model takes on a Cortex-M4F, and prints them as Markdown.

usage: python bench/cycles.py [--functions] MODEL... [-- CONVERSION OPTIONS]

Each model is built as a library and run under Unicorn. Instructions cost what the Cortex-M4 Technical Reference Manual
lists, with memory that never waits, so a chip takes longer. The figures repeat exactly.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import capstone
import numpy as np
import unicorn
from capstone import arm
from elftools.elf.elffile import ELFFile

MOTE = shlex.split(os.environ.get("MOTE", "")) or [str(Path(__file__).resolve().parents[1] / "build" / "mote")]
FLASH, RAM, REGION_BYTES = 0x1000_0000, 0x2000_0000, 1 << 24
# The manual gives 1 to 3 for filling the pipeline again after a jump.
JUMP_CYCLES = 2
# Integer division takes 2 to 12.
SLOW = {"SDIV UDIV": 7, "VDIV VSQRT": 14, "VMLA VMLS VNMLA VNMLS VFMA VFMS VFNMA VFNMS LDRD STRD": 3}
FIXED_CYCLES = {getattr(arm, f"ARM_INS_{name}"): cycles for names, cycles in SLOW.items() for name in names.split()}
LOADS = {getattr(arm, f"ARM_INS_{name}") for name in ("LDR", "LDRB", "LDRH", "LDRSB", "LDRSH", "VLDR")}
CALLER = '#include "model.h"\nconst uint32_t arena_bytes = MODEL_ARENA_BYTES;\n'


@dataclass
class Run:
    by_function: Counter[str]
    instructions: int
    arena_bytes: int


def cycles_of(block: Iterator[capstone.CsInsn]) -> Iterator[int]:
    """A load overlaps the one before it, unless that gives its address or updates its own."""
    overlappable = None
    for instruction in block:
        before, overlappable = overlappable, None
        registers = [instruction.reg_name(each.reg) for each in instruction.operands if each.type == arm.ARM_OP_REG]
        words = sum(2 if name.startswith("d") else 1 for name in registers)
        if "{" in instruction.op_str:
            yield words + instruction.op_str.startswith("{")
        elif instruction.id in (arm.ARM_INS_VLDR, arm.ARM_INS_VSTR) and words == 2:
            yield 3
        elif instruction.id in LOADS:
            address = instruction.operands[1].mem
            overlappable = None if instruction.writeback else instruction.operands[0].reg
            yield 2 if before in (None, address.base, address.index) else 1
        elif instruction.id == arm.ARM_INS_VMOV and len(registers) > 2:
            yield 2
        else:
            yield FIXED_CYCLES.get(instruction.id, 1)


def link(model: Path, options: list[str], folder: Path) -> Path:
    target = ["--library", "--cpu", "cortex-m4", "--float-abi", "hard", "--name", "model", "-o", str(folder)]
    subprocess.run([*MOTE, "firmware", str(model), *options, *target], stdout=subprocess.DEVNULL, check=True)
    caller, image = folder / "caller.c", folder / "image.elf"
    caller.write_text(CALLER)
    processor = ["-mthumb", "-mcpu=cortex-m4", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard"]
    layout = f"-Wl,--entry=model_run,--undefined=arena_bytes,--gc-sections,-Ttext={FLASH:#x}"
    inputs = [f"-I{folder / 'src'}", str(caller), str(next(folder.rglob("*.a")))]
    subprocess.run(["arm-none-eabi-gcc", *processor, "-nostartfiles", layout, *inputs, "-o", str(image)], check=True)
    return image


def emulate(image: ELFFile) -> Run:
    core = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
    core.ctl_set_cpu_model(unicorn.arm_const.UC_CPU_ARM_CORTEX_M4)
    core.mem_map(FLASH, REGION_BYTES)
    core.mem_map(RAM, REGION_BYTES)
    for segment in image.iter_segments("PT_LOAD"):
        skipped = max(FLASH - segment["p_vaddr"], 0)
        core.mem_write(segment["p_vaddr"] + skipped, segment.data()[skipped:])
    symbols = list(image.get_section_by_name(".symtab").iter_symbols())
    size_at = next(symbol["st_value"] for symbol in symbols if symbol.name == "arena_bytes")
    arena_bytes = int.from_bytes(core.mem_read(size_at, 4), "little")
    core.mem_write(RAM, np.random.default_rng(0).uniform(-1, 1, arena_bytes // 4).astype("<f4").tobytes())

    # How often control passed from the end of one block to the start of another, of this size.
    edges: Counter[tuple[int, int, int]] = Counter()
    ends = [0]

    def on_block(_core: unicorn.Uc, start: int, size: int, _context: None) -> None:
        edges[ends[0], start, size] += 1
        ends[0] = start + size

    core.hook_add(unicorn.UC_HOOK_BLOCK, on_block)
    exit_at = FLASH + REGION_BYTES - 4
    for register, value in ("R0", RAM), ("SP", RAM + REGION_BYTES), ("LR", exit_at | 1):
        core.reg_write(getattr(unicorn.arm_const, f"UC_ARM_REG_{register}"), value)
    core.emu_start(image["e_entry"], exit_at)
    if core.reg_read(unicorn.arm_const.UC_ARM_REG_R0) != 0:
        raise SystemExit("the model's run failed")

    decoder = capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS)
    decoder.detail = True
    functions = [(each["st_value"] & ~1, each.name) for each in symbols if each["st_info"]["type"] == "STT_FUNC"]
    run = Run(Counter(), 0, arena_bytes)
    for (source, start, size), count in edges.items():
        cycles = list(cycles_of(decoder.disasm(bytes(core.mem_read(start, size)), start)))
        _, name = max(function for function in functions if function[0] <= start)
        run.by_function[name] += count * (sum(cycles) + (JUMP_CYCLES if source != start else 0))
        run.instructions += count * len(cycles)
    return run


def main() -> None:
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", type=Path, metavar="MODEL", help="a model, or a folder with model.onnx")
    parser.add_argument("--functions", action="store_true", help="also list the functions that take over 1%%")
    arguments = parser.parse_args(words[:split])
    print("| model | modelled cycles | instructions | arena bytes |\n| --- | ---: | ---: | ---: |")
    for path in arguments.models:
        with tempfile.TemporaryDirectory() as folder:
            image = link(path / "model.onnx" if path.is_dir() else path, words[split + 1 :], Path(folder))
            with image.open("rb") as file:
                run = emulate(ELFFile(file))
        total = run.by_function.total()
        print(f"| {path.stem} | {total:,} | {run.instructions:,} | {run.arena_bytes:,} |", flush=True)
        for symbol, cycles in run.by_function.most_common():
            if arguments.functions and cycles * 100 > total:
                name = subprocess.check_output(["arm-none-eabi-c++filt", "--no-params", symbol], text=True).strip()
                print(f"| `{name}` | {cycles:,} | | |")


if __name__ == "__main__":
    main()
