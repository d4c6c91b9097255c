"""Numba's machine code, kept on disk so that a damaged, shared or read-only cache does no harm.

Numba's own cache has an index for each function, on which two processes can disagree, and it
fails on a damaged file. Here each entry is one file, named for all that it depends on, with a
checksum. An entry that cannot be read is compiled again and replaced.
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
from numba.core import caching, compiler, serialize
from platformdirs import user_cache_path

from reafference.files import write_files

Function = TypeVar("Function", bound=Callable[..., Any])


def jit(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit`, cached until the function's module or the engine changes."""

    def declare(function: Function) -> Function:
        dispatcher = numba.njit(**options)(function)
        files = Path(function.__code__.co_filename), *sorted(Path(__file__).parent.glob("*.py"))
        dispatcher._cache = Entries(function.__qualname__, *map(digest_of, files))
        return dispatcher

    return declare


def cache_folder() -> Path:
    return Path(os.environ.get("REAFFERENCE_CACHE") or user_cache_path("reafference"))


@cache
def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


class Entries(caching.NullCache):  # type: ignore[misc]
    """One function's compiled forms. `identity` is whatever decides its code."""

    def __init__(self, *identity: str) -> None:
        self._identity = identity, numba.__version__, sys.version

    def _path(self, signature: Any, generator: Any) -> Path:
        key = repr((self._identity, str(signature), generator.magic_tuple()))  # the last is the CPU
        return cache_folder() / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.kernel"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        with suppress(Exception):
            stored = self._path(signature, context.codegen()).read_bytes()
            if hashlib.sha256(stored[32:]).digest() == stored[:32]:
                return compiler.CompileResult._rebuild(context, *pickle.loads(stored[32:]))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):
            if not result.library.has_dynamic_globals:  # such addresses last for one process
                code = serialize.dumps(result._reduce())
                checksum = hashlib.sha256(code).digest()
                write_files({self._path(signature, result.codegen): checksum + code})
