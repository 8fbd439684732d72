"""Between NumPy's arrays and mote's."""

import contextlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._errors import MoteError

# Importing it is what teaches NumPy its names.
with contextlib.suppress(ImportError):
    import ml_dtypes  # noqa: F401

STRING = 8
# NumPy's and ml_dtypes' names, by ONNX's numbers.
DTYPES = {
    **dict(enumerate(["float32", "uint8", "int8", "uint16", "int16", "int32", "int64"], 1)),
    **dict(enumerate(["bool", "float16", "float64", "uint32", "uint64"], 9)),
    **dict(enumerate(["bfloat16", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz"], 16)),
    **dict(enumerate(["uint4", "int4", "float4_e2m1fn", "float8_e8m0fnu", "uint2", "int2"], 21)),
    **dict(enumerate(["float6_e2m3fn", "float6_e3m2fn"], 27)),
}
NUMBERS = {name: number for number, name in DTYPES.items()}
# mote extends their sign to a whole byte, and ml_dtypes does not.
NARROW_SIGNED = ("int4", "int2")


def to_core(value: ArrayLike, subject: str) -> Any:
    try:
        array = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise MoteError("INVALID_INPUT", f"{subject} is not an array: {error}") from error
    if array.dtype.kind in "OSTU" and all(isinstance(each, str | bytes) for each in array.flat):
        try:
            strings = [(each if isinstance(each, bytes) else each.encode()).decode() for each in array.flat]
        except UnicodeError as error:
            raise MoteError("INVALID_INPUT", f"{subject} is not valid Unicode: {error}") from error
        return _core.Array.of_strings(array.shape, strings)
    name = array.dtype.name
    if name not in NUMBERS:
        raise MoteError("INVALID_INPUT", f"{subject} has the type {name}, which no model takes")
    dense = np.ascontiguousarray(array, np.int8 if name in NARROW_SIGNED else name)
    return _core.Array.of_bytes(NUMBERS[name], array.shape, dense.reshape(-1).view(np.uint8))


def from_core(array: Any) -> NDArray[Any]:
    if array.type == STRING:
        return np.array([text.decode(errors="replace") for text in array.strings()], object).reshape(array.dims)
    name = DTYPES[array.type]
    if name not in np.sctypeDict:
        return from_core(array.fitted("", NUMBERS["float32" if "float" in name else "int8"], 0, 0))
    stored = np.frombuffer(array.bytes(), np.int8 if name in NARROW_SIGNED else name)
    return stored.astype(name, copy=False).reshape(array.dims)
