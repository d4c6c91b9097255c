"""Notice when a model's code, or anything that it uses, has changed since it was last traced.

In a notebook a helper can be redefined, a constant reassigned or a module reloaded at any time.
Tracing again would show it, but costs as much as a fit; following the step's references does not.
"""

import pickle
import site
import sys
import sysconfig
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, lru_cache, partial, wraps
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, TypeVar

import numpy as np

from reafference.spec.model import Model
from reafference.spec.parameters import Parameter
from reafference.trials.columns import REACH, Column

Made = TypeVar("Made")
Declared = TypeVar("Declared", bound=Model)

PLAIN = {type(None), bool, int, float, str, bytes, np.ufunc}
INSTALLED = (
    *(sysconfig.get_path(part) for part in ("stdlib", "purelib", "platlib")),
    site.getusersitepackages(),
    str(Path(__file__).parents[1] / "_")[:-1],
    "<frozen",
)


def until_edited(make: Callable[[Declared], Made]) -> Callable[[Declared], Made]:
    """Remember `make(model)` for as long as the model would compute the same."""
    memories: Callable[[Model], dict[str, Any]] = lru_cache(maxsize=32)(lambda model: {})

    @wraps(make, updated=())
    def remembered(model: Declared) -> Made:
        memory = memories(model)
        if not memory or memory["uses"] != Uses(model).found:
            # Looked at afterwards, in case a step keeps notes of its own as it runs.
            memory.update(made=make(model), uses=Uses(model).found)
        return memory["made"]

    return remembered


def send_whole(model: Model) -> None:
    """Have the user's own modules travel with the model: a worker's copies may be out of date."""
    if not (modules := Uses(model).modules):
        return
    try:
        from joblib.externals import cloudpickle
    except ImportError:  # later joblibs keep no copy of their own
        import cloudpickle
    for module in modules:
        if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(module)
            try:
                cloudpickle.dumps(module)
            except Exception:  # it holds a file or a lock, so workers must import it
                cloudpickle.unregister_pickle_by_value(module)


def is_own(file: str | None) -> bool:
    """Whether this is the user's code, rather than a library's or ours."""
    return file is not None and not file.startswith(INSTALLED) and not file.endswith(".pyx")


class Uses:
    """All that a model's functions can reach. `found` is equal for models that compute alike."""

    def __init__(self, model: Model) -> None:
        self.found: list[object] = []
        self.modules: set[ModuleType] = set()  # the user's own
        self._visited: dict[tuple[int, tuple[str, ...]], tuple[int, object]] = {}
        self._visit([model])

    def _visit(self, values: Iterable[Any], names: tuple[str, ...] = ()) -> None:
        """`names` are those that the nearest function mentions, and so may take from a module."""
        for value in values:
            if type(value) in PLAIN:
                self.found.append(value)
                continue
            key = id(value), names if isinstance(value, ModuleType) else ()
            if key in self._visited:
                self.found.append(self._visited[key][0])
            else:
                self._visited[key] = len(self._visited), value  # kept, so that its id is too
                self._visit(*self._inside(value, names))
                self.found.append(...)

    def _inside(self, value: Any, names: tuple[str, ...]) -> tuple[Iterable[Any], tuple[str, ...]]:
        if isinstance(value, FunctionType):
            return self._inside_function(value), _names(value.__code__)
        return self._parts(value, names), names

    def _inside_function(self, function: FunctionType) -> list[Any]:
        code, parts = function.__code__, [function.__defaults__, function.__kwdefaults__]
        self.found.append(code)
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # it is not yet assigned
                parts.append(cell.cell_contents)
        if is_own(code.co_filename):
            self._note(sys.modules.get(function.__module__))
            parts += [function.__globals__.get(n, sys.modules.get(n)) for n in _names(code)]
        return [*parts, *vars(function).values()]

    def _parts(self, value: Any, names: tuple[str, ...]) -> Iterable[Any]:
        match value:
            case tuple() | list() | set() | frozenset():
                return value
            case dict() if value is REACH:
                return ()
            case dict():
                return *value, *value.values()
            case Model():
                return map(vars(value).get, ["task", "states"])
            case Parameter() | Column():
                return ()
            case ModuleType():
                self._note(value)
                return [vars(value).get(name) for name in names]
            case np.ndarray() | np.generic():
                return value.shape, value.tolist() if value.dtype == object else value.tobytes()
            case partial():
                return value.func, value.args, value.keywords
            case MethodType():
                return value.__func__, value.__self__
            case property():
                return [value.fget]
            case type():
                classes = [base for base in value.__mro__ if self._is_own_class(base)]
                return value.__qualname__, *(
                    member
                    for base in classes
                    for name, member in vars(base).items()
                    if callable(member) or not name.startswith("__")
                )
        kind = type(value)
        ours = kind.__module__.startswith("reafference.")
        if ours or kind is SimpleNamespace or self._is_own_class(kind):
            slots = [getattr(value, name, None) for name in getattr(kind, "__slots__", ())]
            return None if ours else kind, getattr(value, "__dict__", None), slots
        if callable(value) and hasattr(value, "__wrapped__"):
            return [value.__wrapped__]
        try:
            return [pickle.dumps(value)]
        except Exception:
            return [kind.__name__]

    def _is_own_class(self, kind: type) -> bool:
        module = sys.modules.get(kind.__module__)
        return module is None or kind.__module__ == "__main__" or self._note(module)

    def _note(self, module: ModuleType | None) -> bool:
        if module is None or not is_own(getattr(module, "__file__", None)):
            return False
        if sys.modules.get(module.__name__) is module and module.__name__ != "__main__":
            self.modules.add(module)
        return True


@cache
def _names(code: CodeType) -> tuple[str, ...]:
    """The globals and attributes that code mentions, its inner functions' included."""
    inner = (name for c in code.co_consts if isinstance(c, CodeType) for name in _names(c))
    return *code.co_names, *inner
