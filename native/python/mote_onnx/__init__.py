"""Converts ONNX models to mote's format, and runs them."""

from ._convert import Report, convert
from ._errors import MoteError
from ._model import Model, Port, load

__all__ = ["Model", "MoteError", "Port", "Report", "convert", "load"]
