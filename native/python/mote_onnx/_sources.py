"""Models and their external data, as bytes."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ._errors import MoteError


class Proto(Protocol):
    """An onnx.ModelProto."""

    def SerializeToString(self) -> bytes: ...


Source = str | os.PathLike[str] | bytes | bytearray | memoryview | Proto
Bytes = NDArray[np.uint8]


def read(source: Source) -> Bytes:
    if isinstance(source, bytes | bytearray | memoryview):
        return np.frombuffer(source, np.uint8)
    if hasattr(source, "SerializeToString"):
        return np.frombuffer(source.SerializeToString(), np.uint8)
    if not isinstance(source, str | os.PathLike):
        raise MoteError("READ_FAILED", f"a model is a path, bytes or a ModelProto, not {type(source).__name__}")
    try:
        # An empty file cannot be mapped.
        return np.memmap(source, np.uint8, "r") if os.path.getsize(source) else np.empty(0, np.uint8)
    except OSError as error:
        raise MoteError("READ_FAILED", f"cannot read {source}: {error.strerror}") from error


def external_files(model: Source, given: Mapping[str, Source]) -> Callable[[str], Bytes | None]:
    """Finds a file among those given, or else beside the model."""

    def find(name: str) -> Bytes | None:
        for path, source in given.items():
            if Path(path) == Path(name):
                return read(source)
        if not isinstance(model, str | os.PathLike) or not (file := Path(model).parent / name).is_file():
            return None
        # A link may also lead to where the model's own link leads, as in a download cache.
        folders = Path(model).parent.resolve(), Path(model).resolve().parent
        if not any(file.resolve().is_relative_to(folder) for folder in folders):
            raise MoteError("INVALID_MODEL", f'the external file "{name}" is a link to outside the model\'s folder')
        return read(file)

    return find
