# Private: native/python/core.cpp defines it.
from typing import Any

def __getattr__(name: str) -> Any: ...
