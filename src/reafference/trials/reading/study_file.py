"""The study file: what a lab's files mean, as data. `docs/study-file.md` explains each setting."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    PositiveInt,
    StrictBool,
    StrictFloat,
    StrictInt,
    ValidationError,
    model_validator,
)

from reafference.errors import InputError, unknown
from reafference.trials.columns import KNOWN, is_response, ours
from reafference.trials.formats.text import encoding_of
from reafference.trials.reading.limits import STUDY_BYTES, check_file
from reafference.trials.reading.setting_types import (
    Settings,
    Theirs,
    Value,
    Values,
    Where,
    Word,
    as_list,
    lowered,
)
from reafference.trials.reading.window_settings import Window


def _our_name(name: str) -> str:
    if found := ours(name):
        return found
    if name in Study.model_fields:
        raise InputError(
            f"{name!r} is a setting, not a column. Move it above the first [heading] in brackets."
        )
    raise InputError(unknown("column", name, [*KNOWN, "cue_<name>", "report_<name>"]))


def _ordered(span: tuple[int, int]) -> tuple[int, int]:
    if span[0] > span[1]:
        raise InputError(f"{list(span)} runs backwards. Write [first, last].")
    return span


Ours = Annotated[str, AfterValidator(_our_name)]
OurColumns = Annotated[list[Ours], BeforeValidator(as_list)]
Span = Annotated[tuple[int, int], AfterValidator(_ordered)]
Guard = Literal[
    "sign", "radians", "sentinel", "offset", "targets", "ids", "feedback", "order", "sessions",
    "rows", "buttons",
]  # fmt: skip


class Rule(Settings):
    """What holds on the rows that `where` and `trials` pick out."""

    where: Where = {}
    trials: Span | None = None
    columns: dict[Ours, Theirs] = {}
    set: dict[Ours, Value | tuple[float, float]] = {}
    flip: OurColumns = []

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not (self.columns or self.set or self.flip):
            raise InputError("the rule does nothing. Give it `set`, `columns` or `flip`.")
        if not self.trials and any(isinstance(value, tuple) for value in self.set.values()):
            raise InputError("a ramp such as [0, 30] needs the rule's `trials`.")
        return self


class Part(Settings):
    """One layout of file, and how its columns become ours."""

    file: Annotated[str, BeforeValidator(lambda p: str(p) if isinstance(p, Path) else p)] = ""
    table: str = ""
    header: StrictBool | PositiveInt | list[str] | None = None
    encoding: str = ""
    transpose: bool | None = None
    join: Annotated[Literal["below", "beside", "between"], Word] = "below"
    columns: dict[Ours, Theirs] = {}
    set: dict[Ours, Value] = {}
    rule: list[Rule] = []
    select: Where = {}
    ignore: Annotated[list[Theirs], BeforeValidator(as_list)] = []
    recode: dict[Ours, dict[Value, Value]] = {}
    missing: Values = []
    radians: OurColumns = []
    scale: dict[Ours, float] = {}
    flip: OurColumns = []
    subtract: dict[Ours, StrictFloat | StrictInt | str] = {}
    order: dict[Annotated[Literal["session", "block", "phase", "condition"], Word], Values] = {}

    def named(self) -> list[str]:
        """The file's columns that the settings take values from."""
        return [*self.columns.values(), *(n for rule in self.rule for n in rule.columns.values())]

    def responses(self) -> list[str]:
        """The file's columns that the settings take responses from."""
        pairs = [*self.columns.items(), *(p for rule in self.rule for p in rule.columns.items())]
        return [their for name, their in pairs if is_response(name)]

    def tested(self) -> list[str]:
        """The columns that the settings pick rows by."""
        return [*self.select, *(name for rule in self.rule for name in rule.where)]


class Study(Part):
    """The settings that every part shares, and the preparation of the whole table."""

    part: list[Part] = []
    unit: str = "degrees"
    time_unit: Annotated[Literal["trial", "cycle"], Word] = "trial"
    adaptation_positive: OurColumns = []
    outliers: Annotated[Literal["mask", "keep"], Word] = "mask"
    gaps: Annotated[Literal["restore", "previous", "ignore"], Word] = "restore"
    keep: Annotated[list[Theirs], BeforeValidator(as_list)] = []
    baseline: StrictBool | Span = False
    cycle: Annotated[PositiveInt | Literal["targets"] | None, Word] = None
    trust: Annotated[list[Annotated[Guard, Word]], BeforeValidator(as_list)] = []
    windows: dict[str, Window] = {}
    by: Annotated[list[Theirs], BeforeValidator(as_list)] = []
    trend: Theirs = ""

    @property
    def in_degrees(self) -> bool:
        return self.unit.lower() in ("degrees", "degree", "deg", "°")

    def parts(self) -> list[Part]:
        """Each part, with the shared settings beneath its own."""
        shared = {name: getattr(self, name) for name in Part.model_fields}
        parts = []
        for part in self.part or [Part()]:
            own = {name: getattr(part, name) for name in part.model_fields_set}
            parts.append(part.model_copy(update=merged(shared, own)))
        return parts


def merged(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Any]:
    """Two sets of settings as one. The second wins, but tables, rules and `keep` add up."""
    both = {**first, **second}
    for name in first.keys() & second.keys():
        if isinstance(first[name], Mapping) and isinstance(second[name], Mapping):
            both[name] = {**first[name], **second[name]}
        elif name == "rule" and isinstance(first[name], list):
            both[name] = [*first[name], *second[name]]
        elif name == "keep":
            both[name] = [*as_list(first[name]), *as_list(second[name])]
    return both


def study_from(settings: Mapping[str, Any], source: str) -> Study:
    """Check settings, and name the first that is wrong."""
    try:
        return Study.model_validate(settings)
    except ValidationError as problems:
        raise InputError(f"{source}{_explain(problems, settings)}") from None


def _explain(problems: ValidationError, settings: Any) -> str:
    problem = problems.errors()[0]
    place = []
    for step in problem["loc"]:  # pydantic adds steps of its own, which the user never wrote
        if isinstance(settings, Mapping) and step in settings:
            place.append(str(step))
        elif isinstance(settings, list) and isinstance(step, int) and step < len(settings):
            place.append(str(step + 1))
        else:
            break
        settings = settings[step]
    at = f", setting `{' '.join(place)}`: " if place else ": "
    if problem["type"] == "value_error":
        return at + str(problem["ctx"]["error"])
    if problem["type"] == "literal_error":
        return at + unknown("value", problem["input"], problem["ctx"]["expected"].split("'")[1::2])
    return f"{at}{settings!r} does not fit here. {problem['msg']}."


def settings_in(path: Path) -> dict[str, Any]:
    """The settings that a study file holds."""
    check_file(path, STUDY_BYTES)
    data = path.read_bytes()
    lines = data.decode(encoding_of(data, path.name)).removeprefix("\ufeff").splitlines()
    try:
        settings = tomllib.loads("\n".join(lines))
    except (tomllib.TOMLDecodeError, RecursionError) as problem:
        raise InputError(
            f"{path.name} is not valid TOML: {problem}. Write each setting as name = value, with "
            'ordinary spaces, text in straight "quotes", decimal points, and / in paths.'
        ) from None
    return {lowered(name): value for name, value in settings.items()}
