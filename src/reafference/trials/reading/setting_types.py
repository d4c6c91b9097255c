"""The kinds of value that a setting can have."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictBool, model_validator

from reafference.errors import check_names


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Value = StrictBool | int | float | str
Values = Annotated[list[Value], BeforeValidator(as_list)]
Theirs = Annotated[str, BeforeValidator(lambda name: str(name) if type(name) is int else name)]
Word = BeforeValidator(lowered)


class Settings(BaseModel):
    """Settings whose names may be in any case, and none of which is ever ignored."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_names(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            given = {lowered(name): value for name, value in given.items()}
            known = [field.alias or name for name, field in cls.model_fields.items()]
            check_names("setting", given, known)
        return given


class Test(Settings):
    """A test of a cell, beyond being one of some values."""

    low: float | None = Field(None, alias="from")
    high: float | None = Field(None, alias="to")
    other_than: Values = Field([], alias="not")


def _test(value: Any) -> Any:
    return Test.model_validate(value) if isinstance(value, Mapping) else as_list(value)


Where = dict[Theirs, Annotated[list[Value] | Test, BeforeValidator(_test)]]
