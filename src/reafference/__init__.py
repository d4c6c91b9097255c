"""Simulate, fit and compare models of sensorimotor integration and adaptation."""

import inspect
from typing import Any

import lazy_loader

# The public names are listed in __init__.pyi and load on first use, which keeps `--help` quick.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    found = _load(name)
    if inspect.isfunction(found):
        from reafference.options import checked

        found = globals()[name] = checked(found)
        found.__module__ = __name__  # where pickle must find it
    return found
