"""An output folder, with a record of checksums so that only our unchanged files are replaced."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from reafference.errors import InputError
from reafference.files import Content, PathLike, check_outputs, drafted, move_in, naming_locked

# A line for each file ever written to the folder: its digest and its name. Lines are only added,
# and before their files arrive, so neither a crash nor a second run can disown a file.
RECORD = ".reafference"


class Outputs:
    """Files are named from the `folder`, as in "figures/states.svg". `inputs` are never written."""

    def __init__(self, folder: PathLike, inputs: Iterable[PathLike] = ()) -> None:
        self.folder, self._inputs = Path(folder), list(map(Path, inputs))
        self._record = self.folder / RECORD

    def check(self, names: Iterable[str], coming: Mapping[str, str] | None = None) -> None:
        """Refuse if any of these could not be written, or if writing it would lose something.

        `coming` has the digests of their new contents, where those are known.
        """
        names, recorded, coming = list(names), self._recorded(), coming or {}
        check_outputs([self.folder / name for name in names], self._inputs)
        theirs = [
            name
            for name in names
            if os.path.lexists(self.folder / name)
            and (digest := _digest(self.folder / name))
            not in (digest_of(b""), coming.get(name, ""))
            and (digest, name) not in recorded
        ]
        if theirs:
            first, *others = theirs
            ours = first in {name for _, name in recorded}
            why = "has changed since reafference wrote it" if ours else "is not on record as output"
            also = f" So would {', '.join(others)}." if others else ""
            raise InputError(
                f"{self.folder / first} {why}, and would be lost.{also} Choose another --out, or "
                f"move or delete {'those files' if others else 'that file'}."
            )

    def own(self, subfolder: str) -> list[str]:
        """The files in it that were written here, and have not changed."""
        recorded = self._recorded()
        there = {f"{subfolder}/{path.name}" for path in (self.folder / subfolder).glob("*")}
        names = sorted(there.intersection(name for _, name in recorded))
        return [name for name in names if (_digest(self.folder / name), name) in recorded]

    def holds(self, name: str, text: str) -> bool:
        return _digest(self.folder / name) == digest_of(text.encode())

    def write(
        self,
        contents: Mapping[str, Content],
        outdated: Iterable[str] = (),
        unless_same: bool = False,
    ) -> None:
        """Write all of these and delete the `outdated` others, or else change nothing.

        With `unless_same`, nothing is outdated if the folder already holds these very contents.
        """
        check_outputs([self.folder / name for name in contents], self._inputs)
        with drafted({self.folder / name: each for name, each in contents.items()}) as drafts:
            coming = {name: str(_digest(drafts[self.folder / name])) for name in contents}
            self.check(contents, coming)
            if unless_same and all(_digest(self.folder / k) == own for k, own in coming.items()):
                outdated = ()
            new = {(digest, name) for name, digest in coming.items()} - self._recorded()
            lines = "".join(f"\n{digest} {name}" for digest, name in sorted(new))
            with naming_locked(self._record), self._record.open("ab") as file:
                file.write(lines.encode(errors="surrogateescape"))
            move_in(drafts, [self.folder / name for name in outdated if name not in contents])

    def _recorded(self) -> set[tuple[str | None, str]]:
        stored = self._record.read_bytes() if self._record.is_file() else b""
        lines = stored.decode(errors="surrogateescape").splitlines()
        return {(line[:64], line[65:]) for line in lines}


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _digest(path: Path) -> str | None:
    """None for a link or a device, which no command makes."""
    if path.is_symlink() or not path.is_file():
        return None
    with naming_locked(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
