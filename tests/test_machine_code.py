"""Code still runs when Numba's internal cache interface is not as we know it."""

import ctypes
import sys
from types import SimpleNamespace

import numba
import numpy as np
import pytest
from numba.core import caching, ccallback, compiler, dispatcher

from reafference import machine_code


def doubled(x):
    return 2 * x


def both():
    """A function and a C function, compiled afresh. Gives how many came from the cache."""
    jitted = machine_code.jit()(doubled)
    native = machine_code.c_function(doubled, "float64(float64)", {"error_model": "numpy"}, "test")
    assert jitted(1.5) == 3
    assert ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(native.address)(np.pi) == 2 * np.pi
    return jitted.stats.cache_hits.total() + native.cache_hits


def without(module, name):
    return SimpleNamespace(**{key: value for key, value in vars(module).items() if key != name})


def moved_module(patch):
    patch.setitem(sys.modules, "numba.core.compiler", without(compiler, "CompileResult"))
    patch.setitem(sys.modules, "numba.core.sigutils", None)


def lost_method(patch):
    patch.delattr(compiler.CompileResult, "_rebuild")
    patch.delattr(compiler.CompileResult, "_reduce")


def another_argument(patch):
    for name in "load_overload", "save_overload":
        ours = getattr(machine_code.Entries, name)
        patch.setattr(machine_code.Entries, name, lambda *given, ours=ours: ours(*given, flags=1))
    patch.setattr(caching.NullCache, "load_overload", lambda *given, **options: None)


def renamed_attribute(patch):
    """Numba still finds its cache, and nobody else does."""

    def own(self):
        if not sys._getframe(1).f_globals["__name__"].startswith("numba."):
            raise AttributeError
        return caching.NullCache()

    for kind in dispatcher.Dispatcher, ccallback.CFunc:
        patch.setattr(kind, "_cache", property(own, lambda *_: None), raising=False)


@pytest.mark.parametrize("change", [moved_module, lost_method, another_argument, renamed_attribute])
def test_a_changed_interface_costs_only_the_cache(change, tmp_path, monkeypatch):
    monkeypatch.setenv("REAFFERENCE_CACHE", str(tmp_path))
    assert [both(), both()] == [0, 2]
    change(monkeypatch)
    assert both() == 0


def test_a_mistake_in_the_code_itself_is_not_hidden():
    with pytest.raises(numba.TypingError):
        machine_code.c_function(lambda x: x.missing, "float64(float64)", {}, "test")
