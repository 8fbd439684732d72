import sys
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from . import _core
from ._arrays import STRING, from_core, to_core
from ._convert import State, convert
from ._errors import MoteError
from ._sources import Source, read


@dataclass(frozen=True)
class Port:
    """An input or output of a model."""

    name: str
    # "tensor", "sequence", "optional" or "map".
    kind: str
    type: str
    # An open size is its name, or None. None as a whole when even the rank is unknown.
    dims: tuple[int | str | None, ...] | None
    # For a quantised port, real = scale * (stored - zero_point).
    scale: float | None
    zero_point: int | None


def describe(port: Any) -> Port:
    kind = port.containers[0].name if port.containers else "tensor"
    dims = None if port.dims is None else tuple(size if size >= 0 else name or None for size, name in port.dims)
    quantisation = (port.scale, port.zero_point) if port.scale else (None, None)
    return Port(port.name, kind, _core.type_name(port.type), dims, *quantisation)


def tensor_for(port: Any, given: Any, wanted: int) -> Any:
    array = to_core(given, f'input "{port.name}"')
    if wanted == STRING and 0 in array.dims:
        return _core.Array.of_strings(array.dims, [])
    return array.fitted(port.name, wanted, port.scale, port.zero_point)


def value_for(port: Any, given: Any, containers: Sequence[Any]) -> Any:
    value = _core.Value()
    if not containers:
        value.tensor = tensor_for(port, given, port.type)
        return value
    value.container = kind = containers[0]
    if kind == _core.Container.optional:
        value.items = [] if given is None else [value_for(port, given, containers[1:])]
    elif kind == _core.Container.map and isinstance(given, Mapping):
        value.tensor = tensor_for(port, list(given), port.key_type)
        value.items = [value_for(port, list(given.values()), [])]
    elif kind == _core.Container.sequence and isinstance(given, list | tuple):
        value.items = [value_for(port, item, containers[1:]) for item in given]
    else:
        raise MoteError("INVALID_INPUT", f'input "{port.name}" must be a {kind.name}, not {type(given).__name__}')
    return value


def result_of(value: Any) -> Any:
    if value.container is None:
        return from_core(value.tensor)
    items = [result_of(item) for item in value.items]
    if value.container == _core.Container.map:
        return dict(zip(from_core(value.tensor).tolist(), items[0].tolist(), strict=True))
    return items if value.container == _core.Container.sequence else next(iter(items), None)


def index_of(ports: Sequence[Port], side: str, name: str, code: str) -> int:
    names = [port.name for port in ports]
    if name not in names:
        listed = ", ".join(f'"{each}"' for each in names) or "none"
        raise MoteError(code, f'the model has no {side} "{name}"; it has {listed}')
    return names.index(name)


class Model:
    """A loaded model, from `load`. Runs from several threads take turns."""

    def __init__(self, core: Any, state: Mapping[str, str]) -> None:
        self.inputs = tuple(map(describe, core.inputs))
        self.outputs = tuple(map(describe, core.outputs))
        self.metadata: dict[str, str] = core.metadata()
        self.threads: int = core.threads()
        paired = {output for output, _ in core.stored_state()}
        for output, input in state.items():
            paired.add(index := index_of(self.outputs, "output", output, "INVALID_OPTION"))
            core.keep_state(index, index_of(self.inputs, "input", input, "INVALID_OPTION"))
        self._returned = [index for index in range(len(self.outputs)) if index not in paired]
        self._core = core
        self._ports = core.inputs
        self._turn = threading.Lock()

    def run(self, inputs: Mapping[str, Any] | None = None, *, outputs: Sequence[str] | None = None) -> dict[str, Any]:
        """Gives these outputs, or all but the state, by name. Other Python threads run meanwhile."""
        inputs = {} if inputs is None else inputs
        if not isinstance(inputs, Mapping):
            raise MoteError("INVALID_INPUT", f"run needs a dict of inputs by name, not {type(inputs).__name__}")
        values: list[Any] = [None] * len(self.inputs)
        for name, given in inputs.items():
            index = index_of(self.inputs, "input", name, "INVALID_INPUT")
            values[index] = value_for(self._ports[index], given, self._ports[index].containers)
        for port, own, value in zip(self.inputs, self._ports, values, strict=True):
            if value is None and not own.is_state and port.kind != "optional":
                raise MoteError("INVALID_INPUT", f'input "{port.name}" is missing')
        names = [outputs] if isinstance(outputs, str) else outputs or []
        wanted = [index_of(self.outputs, "output", name, "INVALID_OPTION") for name in names] or self._returned
        with self._turn:
            results = self._core.run(values, wanted)
        return {self.outputs[index].name: result_of(value) for index, value in zip(wanted, results, strict=True)}

    def reset(self) -> None:
        """Clears the state."""
        with self._turn:
            self._core.reset()


def checked(name: str, value: int | None, least: int, most: int) -> int:
    """0 for one that is not given."""
    if value is not None and not (hasattr(value, "__index__") and least <= value <= most):
        raise MoteError("INVALID_OPTION", f"{name} must be a whole number from {least} to {most}, not {value!r}")
    return int(value or 0)


def load(
    source: Source,
    *,
    threads: int = 1,
    deterministic: bool = False,
    external_data: Mapping[str, Source] | None = None,
    max_memory: int | None = None,
    max_loop_iterations: int | None = None,
    seed: int = 0,
    state: State | None = None,
) -> Model:
    """Loads a .mote file, or converts and loads an ONNX one."""
    settings = (
        checked("threads", threads, 1, 2**32 - 1),
        bool(deterministic),
        checked("max_loop_iterations", max_loop_iterations, 1, 2**32 - 1),
        checked("seed", seed, 0, 2**32 - 1),
        # As in WebAssembly, so that a corrupt file cannot take all of a machine's memory.
        checked("max_memory", max_memory, 1, sys.maxsize) or 2**32,
    )
    file = read(source)
    if file[4:8].tobytes() != b"MOTE":
        file, state = read(convert(source, external_data=external_data, state=state)), None
    core = _core.Model(file, *settings)
    if state and not isinstance(state, Mapping) and not (state == "auto" and core.stored_state()):
        raise MoteError("INVALID_OPTION", "state must be a dict, or 'auto' for ONNX or a file converted with it")
    return Model(core, state if isinstance(state, Mapping) else {})
