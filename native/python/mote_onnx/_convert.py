import sys
import time
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import ArrayLike

from . import _core
from ._arrays import to_core
from ._errors import MoteError
from ._sources import Source, external_files, read

Progress = Callable[[str, int, int], object]
State = Mapping[str, str] | Literal["auto"]

QUIET_SECONDS = 1
WORRYING_ERROR = 0.1
# What each option must be, for messages.
FORMS = {
    "shapes": "a dict of lists of sizes",
    "dims": "a dict of whole numbers",
    "values": "a dict of arrays",
    "outputs": "a list of names",
    "last": "a dict of axes",
    "state": "a dict of names, or 'auto'",
    "stream": "a dict of dicts, each with an 'axis' and a 'hop'",
    "weights": "'f16', 'bf16', 'int8' or 'int4'",
    "io": "'float32' or 'int8'",
    "max_error": "a number",
    "keep_float": "a list of names",
    "max_arena": "a number of bytes",
    "on_progress": "a function",
}


@dataclass(frozen=True)
class Report:
    """What making a model smaller cost. An error is a root-mean-square, relative to that of the float model."""

    outputs: dict[str, float]
    # Worst first.
    layers: dict[str, float]
    # What was left in higher precision, and why.
    kept: dict[str, str]


class ProgressLine:
    """Shows a conversion that takes long, on a terminal or in a notebook."""

    def __init__(self) -> None:
        self.due = time.monotonic() + QUIET_SECONDS
        self.width = 0

    def show(self, stage: str, done: int, total: int) -> None:
        if time.monotonic() > self.due and (sys.stderr.isatty() or "ipykernel" in sys.modules):
            self.due = time.monotonic() + QUIET_SECONDS / 10
            self.write(f"{stage}: {done} of {total}")

    def write(self, text: str) -> None:
        if text or self.width:
            print(text.ljust(self.width), end="\r", file=sys.stderr, flush=True)
        self.width = len(text)


def samples_of(calibrate: Iterable[Mapping[str, ArrayLike] | ArrayLike]) -> list[Any]:
    # A path or a lone dict would be taken a letter or a key at a time.
    if isinstance(calibrate, str | bytes | Mapping) or not isinstance(calibrate, Iterable):
        raise MoteError("INVALID_OPTION", f"calibrate must be a list of samples, not {type(calibrate).__name__}")
    samples = []
    for number, given in enumerate(calibrate):
        label = f"sample {number}"
        named = given if isinstance(given, Mapping) else {"": given}
        samples.append(_core.Sample(label, {name: to_core(value, label) for name, value in named.items()}))
    return samples


def convert(
    source: Source,
    *,
    external_data: Mapping[str, Source] | None = None,
    shapes: Mapping[str, Sequence[int | None]] | None = None,
    dims: Mapping[str, int] | None = None,
    values: Mapping[str, ArrayLike] | None = None,
    outputs: Sequence[str] | None = None,
    last: Mapping[str, int] | None = None,
    state: State | None = None,
    stream: Mapping[str, Mapping[Literal["axis", "hop"], int]] | None = None,
    weights: Literal["f16", "bf16", "int8", "int4"] | None = None,
    calibrate: Iterable[Mapping[str, ArrayLike] | ArrayLike] | None = None,
    io: Literal["float32", "int8"] = "float32",
    max_error: float | None = None,
    keep_float: Sequence[str] | None = None,
    max_arena: int | None = None,
    on_progress: Progress | None = None,
    on_report: Callable[[Report], object] | None = None,
) -> bytes:
    """Gives the .mote file of an ONNX model. The same model and options always give the same bytes."""
    options, line = _core.Options(), ProgressLine()
    if on_report is not None and not callable(on_report):
        raise MoteError("INVALID_OPTION", f"on_report must be a function, not {on_report!r:.100}")
    options.rank_layers = on_report is not None
    # Apart from the rest, so that what a caller's generator raises comes back as it is.
    if calibrate is not None:
        options.calibration = samples_of(calibrate)
    if state == "auto":
        options.find_state()
    # For each option that is given: the field that it sets, and to what.
    fields: dict[str, tuple[Any, str, Callable[[Any], object]]] = {
        "shapes": (shapes, "shapes", lambda x: {k: [-1 if n is None else int(n) for n in v] for k, v in x.items()}),
        "dims": (dims, "dims", dict),
        "values": (values, "values", lambda x: {k: to_core(v, f'the value for "{k}"') for k, v in x.items()}),
        "outputs": (outputs, "outputs", lambda x: [x] if isinstance(x, str) else list(x)),
        "last": (last, "last", dict),
        "state": (None if state == "auto" else state, "state", dict),
        "stream": (stream, "streams", lambda x: {k: _core.Stream(**v) for k, v in x.items()}),
        "weights": (weights, "weights", lambda x: _core.Weights[x]),
        "io": (io, "int8_io", {"float32": False, "int8": True}.__getitem__),
        "max_error": (max_error, "max_error", float),
        "keep_float": (keep_float, "keep_float", lambda x: {x} if isinstance(x, str) else set(x)),
        "max_arena": (max_arena, "max_arena", int),
        "on_progress": (on_progress or line.show, "on_progress", lambda x: x),
    }
    for name, (given, field, make) in fields.items():
        try:
            if given is not None:
                setattr(options, field, make(given))
        except (TypeError, KeyError, AttributeError, ValueError) as error:
            raise MoteError("INVALID_OPTION", f"{name} must be {FORMS[name]}, not {given!r:.100}") from error
    try:
        file, found = _core.convert(read(source), external_files(source, external_data or {}), options)
    finally:
        line.write("")

    report = Report(
        {each.name: each.error for each in found.outputs},
        {each.name: each.error for each in found.layers},
        {each.name: each.reason for each in found.kept},
    )
    for name, share in report.outputs.items():
        if share > WORRYING_ERROR:
            warnings.warn(f'output "{name}" is off by {share:.0%}: try max_error, or more samples', stacklevel=2)
    for note in found.notes:
        warnings.warn(note, stacklevel=2)
    if on_report:
        on_report(report)
    return file
