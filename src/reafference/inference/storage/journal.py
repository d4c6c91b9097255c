"""Checkpointing: finished work is kept, so that a run that was stopped can carry on."""

import hashlib
import json
import pickle
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from reafference.engine.protocol import engine_for
from reafference.files import PathLike
from reafference.inference.optimise import slsqp
from reafference.inference.status import Status
from reafference.inference.storage.json_tables import packed, unpacked
from reafference.machine_code import digest_of
from reafference.spec.model import Model

NAME = "unfinished.jsonl"
PATIENCE = 2.0  # seconds of work that may be lost; a shorter run writes nothing

current: ContextVar["Journal | None"] = ContextVar("journal", default=None)


@contextmanager
def resumable(folder: PathLike | None) -> Iterator[None]:
    """Keep each person's finished work, so that a long run can carry on after a crash or Ctrl-C.

    Run again, the same code takes what was kept instead of repeating it. Work is reused only for
    the same trials, model, settings and version of this library.

    Args:
        folder: Where to keep the work, in `unfinished.jsonl`. None keeps nothing.

    Returns:
        A context manager, for a `with` block. The file is deleted once the block ends without an
        error.
    """
    if folder is None or current.get() is not None:
        yield
        return
    journal = Journal(Path(folder, NAME))
    token = current.set(journal)
    try:
        yield
    except BaseException as error:
        if journal.path.exists():
            journal.flush()
            if isinstance(error, KeyboardInterrupt):
                print("Finished work is kept. Run the same again to carry on.", file=sys.stderr)
        raise
    finally:
        current.reset(token)
    journal.path.unlink(missing_ok=True)


class Journal:
    """A line of JSON for each result, after a checksum. Reading it runs no code."""

    def __init__(self, path: Path) -> None:
        self.path, self._flushed = path, time.monotonic()
        self._waiting: list[bytes] = []
        self.finished: dict[str, Any] = {}
        for line in path.read_bytes().splitlines() if path.is_file() else ():
            with suppress(ValueError, TypeError):  # a kill may have torn it
                if int(line[:8], 16) == zlib.crc32(line[9:]):
                    self.finished.update(json.loads(line[9:], object_hook=_restored))

    def keep(self, key: str, result: object) -> None:
        text = json.dumps({key: result}, default=_plain).encode()
        self._waiting.append(b"\n%08x %s" % (zlib.crc32(text), text))
        if time.monotonic() - self._flushed > PATIENCE:
            self.flush()

    def flush(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            file.writelines(self._waiting)
        self._waiting, self._flushed = [], time.monotonic()


def _plain(value: Any) -> Any:
    if isinstance(value, Status):
        return {"$status": vars(value)}
    return {"$array": packed(value)} if isinstance(value, np.ndarray) else value.item()


def _restored(stored: dict[str, Any]) -> Any:
    if "$array" in stored:
        return unpacked(stored["$array"])
    return Status(**stored["$status"]) if "$status" in stored else stored


def keys(work: object, tasks: list[tuple[Any, ...]]) -> list[str]:
    """For each task, a digest of all that its result depends on."""
    known = cache(
        lambda model: hashlib.sha256(engine_for(model).fingerprint().encode()).hexdigest()
    )

    class Hasher(pickle.Pickler):
        def reducer_override(self, part: object) -> Any:
            if isinstance(part, np.ndarray) and part.dtype != object:  # however it lies in memory
                return tuple, ((part.dtype.str, part.shape, part.tobytes()),)
            return (str, (known(part),)) if isinstance(part, Model) else NotImplemented

    def digest(*parts: object) -> str:
        hashed = hashlib.sha256()
        hasher = Hasher(SimpleNamespace(write=hashed.update), 4)
        hasher.fast = True  # no memo, whose numbers depend on which equal objects are one object
        hasher.dump(parts)
        return hashed.hexdigest()[:32]

    common = digest(_software(), work)
    return [digest(common, task) for task in tasks]


@cache
def _software() -> list[str]:
    files = sorted(Path(__file__).parents[2].rglob("*.py"))
    libraries = "numpy", "scipy", "numba", *["nlopt"] * slsqp.BY_NLOPT
    return [*map(digest_of, files), *map(version, libraries)]
