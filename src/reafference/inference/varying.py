"""What `vary` asks of a fit, sorted into what changes within people and what lies between them."""

from collections.abc import Mapping

from reafference.errors import InputError
from reafference.inference.conditions import between_people, level_of, named
from reafference.inference.sample import Sample
from reafference.models import conditions
from reafference.models.model import Model
from reafference.models.parameters import stem_of


def by_parameter(model: Model, vary: str | Mapping[str, str]) -> Mapping[str, str]:
    """A column alone serves every parameter."""
    return dict.fromkeys(map(stem_of, model.parameters), vary) if isinstance(vary, str) else vary


def varied(sample: Sample, vary: str | Mapping[str, str]) -> tuple[Sample, dict[str, str]]:
    """The sample whose model varies within people, and each parameter's column between them."""
    table, plain = sample.table, sample.model.unvaried or sample.model
    asked = [*sample.model.vary.items(), *by_parameter(plain, vary).items()]
    apart = {column for column in {column for _, column in asked} if between_people(table, column)}
    for column in apart:
        if level_of(table, column).nunique() < 2:
            raise InputError(f"Column {column!r} has one level, so nothing can vary by it.")

    within: dict[str, str] = {}
    for stem, column in asked:
        for name in named(plain, stem) if column not in apart else ():
            if within.setdefault(name, column) != column:
                raise InputError(
                    f"{name} cannot vary by both {within[name]!r} and {column!r}. Combine them "
                    "into one column."
                )
    if within != sample.model.vary:
        model = conditions.vary(plain.declared, **within)
        sample = Sample(model, table, sample.responses, sample.targets)
    between = ((stem, column) for stem, column in asked if column in apart)
    return sample, {name: column for stem, column in between for name in named(sample.model, stem)}
