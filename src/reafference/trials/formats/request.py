"""What a format needs to know in order to find the table that is meant."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from reafference.errors import InputError, unknown
from reafference.trials.columns import letters, ours, responses_of, stimuli_of
from reafference.trials.reading.patterns import Captured, matching


@dataclass(frozen=True)
class Request:
    table: str = ""
    header: bool | int | list[str] | None = None
    encoding: str = ""
    transpose: bool | None = None
    columns: tuple[str, ...] = ()  # the lab's names that the settings mention
    labels: tuple[str, ...] = ()  # those of them that name people and groups
    ignore: tuple[str, ...] = ()
    responses: tuple[str, ...] = ()  # those of them that hold responses

    @cached_property
    def _mentioned(self) -> set[str]:
        return set(map(letters, self.columns))

    @property
    def preamble(self) -> int:
        """How many rows the settings say come before the header."""
        return self.header - 1 if type(self.header) is int else 0

    def expects(self, name: object) -> bool:
        """Whether a column of this name would be used."""
        return name not in self.ignore and (letters(name) in self._mentioned or bool(ours(name)))

    def is_label(self, name: str) -> bool:
        return ours(name) in ("subject", "group") or letters(name) in map(letters, self.labels)

    def likeliest(self, tables: Mapping[str, tuple[Iterable[str], int]]) -> list[str]:
        """Of tables with these columns and so many rows, those that may be the trials.

        A list of people has no responses, and a table of means has few rows and no stimuli.
        """
        responses = set(map(letters, self.responses))
        answered, stimulated, mentioned = [], [], []
        for name, (columns, _) in tables.items():
            known = {column: ours(column) or "" for column in columns}
            if responses_of(known.values()) or responses & set(map(letters, known)):
                answered.append(name)
            if stimuli_of(known.values()):
                stimulated.append(name)
            if any(self.expects(column) and not known[column] for column in known):
                mentioned.append(name)
        longest = max((tables[name][1] for name in answered), default=0)
        full = [name for name in answered if name in stimulated or tables[name][1] > longest / 10]
        return full or stimulated or mentioned


def chosen(pattern: str, names: Iterable[str], source: str) -> dict[str, Captured]:
    """The sheets, variables or zipped files that the setting `table` names."""
    names = list(names)
    if found := {pattern: {}} if pattern in names else matching(pattern, names):
        return found
    raise InputError(f"{source}: {unknown('table', pattern, names)}")


def several(names: Iterable[str], source: str) -> InputError:
    """The error for a file with more than one table that could be meant."""
    names = list(names)
    if not names:
        return InputError(f"{source} holds no table.")
    return InputError(
        f"{source} holds several tables: {', '.join(names[:30])}. Choose one with "
        f'table = "{names[0]}" in a study file, or several with a pattern such as "{{subject}}".'
    )
