"""Numba's machine code, kept on disk so that a damaged, shared or read-only cache does no harm.

Numba's own cache has an index for each function, on which two processes can disagree, and it
fails on a damaged file. Here each entry is one file, named for all that it depends on, with a
checksum. An entry that cannot be read is compiled again and replaced.

All of this rests on Numba's internal interface. Wherever that has changed, code is compiled afresh.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from platformdirs import user_cache_path

from reafference.files import write_files

Function = TypeVar("Function", bound=Callable[..., Any])


def jit(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit`, cached until any file in the function's folder changes."""

    def declare(function: Function) -> Function:
        dispatcher = numba.njit(**options)(function)
        # It may have inlined any of its neighbours.
        files = sorted(Path(function.__code__.co_filename).parent.glob("*.py"))
        _keep(dispatcher, function.__module__, function.__qualname__, *map(digest_of, files))
        return dispatcher

    return declare


def c_function(function: Any, signature: str, options: dict[str, Any], *identity: str) -> Any:
    """`numba.cfunc`, cached until its `identity` changes."""
    with suppress(Exception):
        from numba.core.ccallback import CFunc
        from numba.core.sigutils import normalize_signature

        made = CFunc(function, normalize_signature(signature), {}, options)
        _keep(made, repr(options), *identity)
        made.compile()
        return made
    return numba.cfunc(signature, **options)(function)


def _keep(compiling: Any, *identity: str) -> None:
    with suppress(AttributeError):
        compiling._cache = Entries(compiling._cache, *identity)


def cache_folder() -> Path:
    return Path(os.environ.get("REAFFERENCE_CACHE") or user_cache_path("reafference"))


@cache
def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


class Entries:
    """One function's compiled forms. `identity` is whatever decides its code.

    Whatever it cannot answer goes to `empty`, Numba's cache that keeps nothing.
    """

    def __init__(self, empty: Any, *identity: str) -> None:
        self._empty, self._identity = empty, (identity, numba.__version__, sys.version)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_empty"), name)

    def load_overload(self, *arguments: Any, **options: Any) -> Any:
        with suppress(Exception):
            return self._load(*arguments, **options)
        return self._empty.load_overload(*arguments, **options)

    def save_overload(self, *arguments: Any, **options: Any) -> None:
        with suppress(Exception):
            self._save(*arguments, **options)

    def _path(self, signature: Any, generator: Any) -> Path:
        key = repr((self._identity, str(signature), generator.magic_tuple()))  # the last is the CPU
        return cache_folder() / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.kernel"

    def _load(self, signature: Any, context: Any) -> Any:
        from numba.core.compiler import CompileResult

        context.refresh()
        stored = self._path(signature, context.codegen()).read_bytes()
        if hashlib.sha256(stored[32:]).digest() != stored[:32]:
            return None
        return CompileResult._rebuild(context, *pickle.loads(stored[32:]))

    def _save(self, signature: Any, result: Any) -> None:
        from numba.core.serialize import dumps

        if not result.library.has_dynamic_globals:  # such addresses last for one process
            code = dumps(result._reduce())
            checksum = hashlib.sha256(code).digest()
            write_files({self._path(signature, result.codegen): checksum + code})
