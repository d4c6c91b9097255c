"""Imports from the folder of a user's file, which are never stale and leave nothing behind."""

import sys
from collections.abc import Mapping, Sequence
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from typing import Any, Self


class Uncached(SourceFileLoader):
    """Cached bytecode is dated to the second, so it can miss an edit."""

    def path_stats(self, path: str) -> Mapping[str, Any]:
        raise OSError  # which tells the loader neither to read bytecode nor to write it


class Siblings:
    """While this is open, modules in `folder` import from their source. `files` lists them."""

    def __init__(self, folder: Path) -> None:
        self.files: list[str] = []
        self._folder = str(folder)
        invalidate_caches()
        stems = {path.stem for path in folder.iterdir()} - sys.stdlib_module_names
        self._names = {name for name in stems - {"reafference", "__main__"} if self._holds(name)}

    def _holds(self, name: str) -> bool:
        """A plain folder is a package only where no real one has its name."""
        here = name.isidentifier() and PathFinder.find_spec(name, [self._folder])
        if not here or here.origin:
            return bool(here and isinstance(here.loader, SourceFileLoader))
        return not getattr(PathFinder.find_spec(name), "origin", None)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] not in self._names:
            return None
        spec = PathFinder.find_spec(name, path or [self._folder])
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = Uncached(name, spec.loader.path)
            self.files.append(spec.loader.path)
        elif spec and spec.submodule_search_locations:  # a plain folder's would follow sys.path
            spec.submodule_search_locations = list(spec.submodule_search_locations)
        return spec

    def _withdraw(self) -> dict[str, Any]:
        names = [name for name in sys.modules if name.partition(".")[0] in self._names]
        return {name: sys.modules.pop(name) for name in names}

    def __enter__(self) -> Self:
        self._earlier = self._withdraw()
        sys.meta_path.insert(0, self)
        return self

    def __exit__(self, *_: object) -> None:
        sys.meta_path.remove(self)
        for name, module in self._withdraw().items():
            module.__name__ = f"<{name}>"  # a name that cannot be imported is pickled by value
        sys.modules.update(self._earlier)
