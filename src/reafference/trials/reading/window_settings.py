"""A window of trials, as a study file or `rf.measure` gives it."""

from numbers import Real
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from reafference.errors import InputError
from reafference.trials.reading.setting_types import Settings, Where, Word

MEASURING = "measures"  # a key of a table's attrs: the settings `windows`, `by` and `trend`


def _spelled(name: Any) -> Any:
    return " ".join(name.lower().split()) if isinstance(name, str) else name


def _baselines(given: Any) -> Any:
    """One baseline or a list of them. A pair of numbers is one, given by its trials."""
    several = isinstance(given, list | tuple) and not all(isinstance(each, Real) for each in given)
    return given if several or given in ([], ()) else [given]


class Window(Settings):
    """The rows of a `block`, or those that `where` picks, or both; and of those, some `trials` or
    `cycles`. These are counted within the block, from its end if negative, and with no block or
    `where` they are the table's own numbers. Each `baseline` is a window, or another's name.
    """

    trials: tuple[int, int] | None = None
    cycles: tuple[int, int] | None = None
    block: Annotated[str, BeforeValidator(_spelled)] = ""
    where: Where = {}
    response: Annotated[str, Word] = ""
    baseline: Annotated[list["str | Window"], BeforeValidator(_baselines)] = []

    @model_validator(mode="before")
    @classmethod
    def _from_a_pair(cls, given: Any) -> Any:
        return {"trials": given} if isinstance(given, list | tuple) else given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.trials and self.cycles:
            raise InputError("it has both `trials` and `cycles`. Keep one.")
        if span := self.trials or self.cycles:
            if span[0] > span[1] and not span[0] > 0 > span[1]:
                raise InputError(f"{list(span)} runs backwards. Write [first, last].")
            if (self.block or self.where) and 0 in span:
                raise InputError("within a block the first is 1 and the last is -1, so 0 is none.")
            if not (self.block or self.where) and span[1] < 0:
                raise InputError("to count from the end, name the `block` whose end it is.")
        return self

    def as_data(self) -> dict[str, Any]:
        """As it could be written in a study file."""
        data = self.model_dump(
            include={"trials", "cycles", "block", "response"}, exclude_defaults=True
        )
        where = {
            name: test.model_dump(by_alias=True, exclude_defaults=True)
            if isinstance(test, Settings)
            else test
            for name, test in self.where.items()
        }
        baseline = [each if isinstance(each, str) else each.as_data() for each in self.baseline]
        return data | {
            key: value for key, value in (("where", where), ("baseline", baseline)) if value
        }

    def less(self, *baselines: "str | Window") -> Self:
        return self.model_copy(update={"baseline": [*self.baseline, *baselines]})
