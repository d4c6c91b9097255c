"""What `vary` asks of a fit, sorted into what changes within people and what lies between them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from reafference.errors import InputError
from reafference.inference.dataset import Dataset
from reafference.inference.factor_levels import between_people, factors, level_of, named
from reafference.models.catalogue import get_model
from reafference.spec.model import Model
from reafference.spec.parameters import stem_of
from reafference.spec.varying_parameters import crossed

Vary = str | Mapping[str, str | Sequence[str]]


def vary(model: str | Model, **columns: str | Sequence[str]) -> Model:
    """Make a model whose parameters differ between the levels of a column.

    With `vary("one-state", learning="session")`, `learning` becomes `learning[1]`, `learning[2]`
    and so on. States carry over from one level to the next.

    Args:
        model: A model, or the name of a built-in one.
        **columns: For each parameter, the column that it varies by. With several columns, as a list
            or as "drug:reward", each combination of their levels is a level.

    Returns:
        A new model, to simulate, fit or compare like any other.
    """
    model = get_model(model)
    by = {name: crossed(name, given) for name, given in columns.items()}
    return replace(model, vary={**model.vary, **by}, made_from=model.declared)


def by_parameter(model: Model, vary: Vary) -> Mapping[str, str | Sequence[str]]:
    """A column alone serves every parameter."""
    return dict.fromkeys(map(stem_of, model.parameters), vary) if isinstance(vary, str) else vary


def varied(dataset: Dataset, wanted: Vary) -> tuple[Dataset, dict[str, str]]:
    """The data set whose model varies within people, and each parameter's column between them."""
    table, plain = dataset.table, dataset.model.unvaried or dataset.model
    asked = [
        (stem, column)
        for stem, columns in (*dataset.model.vary.items(), *by_parameter(plain, wanted).items())
        for column in factors(table, crossed(stem, columns))
    ]
    apart = {column for column in {column for _, column in asked} if between_people(table, column)}
    for column in apart:
        if level_of(table, column).nunique() < 2:
            raise InputError(f"Column {column!r} has one level, so nothing can vary by it.")

    def columns_of(model: Model, between: bool) -> dict[str, str]:
        found: dict[str, list[str]] = {}
        for stem, column in asked:
            for name in named(model, stem) if (column in apart) == between else ():
                found.setdefault(name, []).append(column)
        return {name: crossed(name, columns) for name, columns in found.items()}

    if (within := columns_of(plain, between=False)) != dataset.model.vary:
        model = vary(plain.declared, **within)
        dataset = Dataset(model, table, dataset.responses, dataset.targets)
    return dataset, columns_of(dataset.model, between=True)
