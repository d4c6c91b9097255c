"""Compare fits of the same observations."""

from collections import Counter
from collections.abc import Iterator, Sequence, ValuesView

import pandas as pd

from reafference.errors import InputError
from reafference.inference.results import Fit


def compare(fits: Sequence[Fit]) -> pd.DataFrame:
    """A row for each model, best first, summed over the people whom every model could fit.

    `delta_aic` and `delta_bic` are distances from the best model, and `wins_aic` and `wins_bic`
    count the people for whom each model is best. Least squares has no likelihood to penalise, so
    its fits are ranked by `mse` alone.
    """
    fits = list(fits) if isinstance(fits, Sequence | Iterator | ValuesView) else []
    _check_comparable(fits)
    criteria = ["mse"] if fits[0].method == "lsq" else ["aic", "bic"]
    people = by_person(fits, "mse").index
    table = pd.DataFrame(
        {
            "responses": "+".join(fits[0].responses),
            "people": len(people),
            "n": fits[0].table.loc[people, "n"].sum(),
            "parameters": [fit.estimates.loc[people].count(axis=1).mean() for fit in fits],
            "mse": by_person(fits, "mse").mean().array,
        },
        index=pd.Index(list(labelled(fits)), name="model"),
    )
    if fits[0].method != "lsq":
        for column in "loglik", *criteria:
            table[column] = by_person(fits, column).sum()
    for criterion in criteria:
        table[f"delta_{criterion}"] = table[criterion] - table[criterion].min()
        winners = by_person(fits, criterion).idxmin(axis=1)
        table[f"wins_{criterion}"] = winners.value_counts().reindex(table.index, fill_value=0)
    return table.sort_values(criteria[-1], kind="stable")


def by_person(fits: Sequence[Fit], column: str) -> pd.DataFrame:
    """[subject, model], for the people whom every model could fit."""
    columns = {label: fit.table[column] for label, fit in labelled(fits).items()}
    return pd.DataFrame(columns).dropna()


def labelled(fits: Sequence[Fit]) -> dict[str, Fit]:
    """The fits by model. Those of one model are told apart by their targets, or else by number."""
    ways = Counter(name for name, _ in {(fit.model.name, fit.targets) for fit in fits})
    names = [
        f"{fit.model.name} ({fit.targets})" if ways[fit.model.name] > 1 else fit.model.name
        for fit in fits
    ]
    return {
        f"{name} #{names[: place + 1].count(name)}" if names.count(name) > 1 else name: fit
        for place, (name, fit) in enumerate(zip(names, fits, strict=True))
    }


def _check_comparable(fits: Sequence[Fit]) -> None:
    if not fits or not all(isinstance(fit, Fit) for fit in fits):
        raise InputError("compare takes a list of fits. An analysis has its own `comparison`.")
    first = fits[0]
    for other in fits[1:]:
        pair = f"{first.model.name} and {other.model.name}"
        if set(other.responses) != set(first.responses):
            shared = [response for response in first.responses if response in other.responses]
            raise InputError(
                f"{pair} were scored on different responses ({'+'.join(first.responses)} against "
                f"{'+'.join(other.responses)}). Refit both with responses={shared}."
            )
        if (other.method == "lsq") != (first.method == "lsq"):
            raise InputError(f"{pair} were fitted by different methods. Refit both by one.")
        if other.observations != first.observations:
            raise InputError(
                f"{pair} were scored on different observations. Refit both to one table, with the "
                "same people, masks and averaging."
            )
