"""Where a fit's contrasts and the plain measures tell different stories.

A parameter can differ between conditions only because the model misfits one of them. So each
contrast is set beside the measures that compare the same conditions in the same people.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from reafference.inference.formulas.factor_levels import levels
from reafference.inference.results import Fit
from reafference.measures.classical_tests import t_test
from reafference.measures.model_measures import Predictions
from reafference.measures.study_measures import Measures
from reafference.spec.parameters import stem_of
from reafference.trials.reading.window_settings import Window

LEVEL, MOSTLY = 0.05, 0.9


class Disagreement(NamedTuple):
    """`parameters` are those that differ, with their differences. The `measure` differs by
    `observed`, with its `p`, where the model gives `predicted`. Between groups it has no one value.
    """

    column: str
    level: str
    versus: str
    group: str
    parameters: Mapping[str, float]
    measure: str = ""
    observed: float = np.nan
    p: float = np.nan
    predicted: float = np.nan


def disagreements(
    fit: Fit, contrasts: pd.DataFrame, measures: Measures, predictions: Predictions
) -> list[Disagreement]:
    tested = contrasts.dropna(subset="p")
    within = tested["by"].isin([v.column for v in fit.model.varying])
    return [
        *_within_people(tested[within], measures, predictions),
        *_between_groups(tested[~within], measures),
    ]


def _between_groups(contrasts: pd.DataFrame, measures: Measures) -> Iterator[Disagreement]:
    """Parameters differ between the groups, though no measure does."""
    column, tests = ":".join(measures.positions.by), measures.tests
    differ = contrasts[(contrasts["by"] == column) & (contrasts["p_holm"] < LEVEL)]
    of_groups = tests[
        (tests["kind"] == "overall")
        & tests["effect"].str.split(" × ").str[0].isin(measures.positions.by)
    ]
    if len(differ) and len(of_groups) and (of_groups["p"] >= LEVEL).all():
        yield Disagreement(column, "", "", "", dict.fromkeys(differ["parameter"], np.nan))


def _within_people(
    contrasts: pd.DataFrame, measures: Measures, predictions: Predictions
) -> Iterator[Disagreement]:
    """Parameters differ, and a measure does not move as they imply; or a measure differs, and no
    parameter does.
    """
    groups = measures.positions.groups
    for (column, level, versus, within), own in contrasts.groupby(
        ["by", "level", "versus", "within"], sort=False
    ):
        if within and within not in groups.cat.categories:
            continue
        people = groups.index[groups == within] if within else groups.index
        differ = own[own["p_holm"] < LEVEL]
        parameters = dict(zip(differ["parameter"], differ["difference"], strict=True))
        for name, signs in _comparing(measures, column, level, versus).items():
            changes = (measures.table.loc[people, list(signs)] @ pd.Series(signs)).dropna()
            test = t_test(changes.to_numpy())
            if test is None or any(("measure", each) not in predictions for each in signs):
                continue
            predicted = sum(
                sign * _mean(predictions["measure", each], within) for each, sign in signs.items()
            )
            contradicted = not test.low <= predicted <= test.high
            unseen = parameters and (test.p >= LEVEL or predicted * test.estimate < 0)
            missed = test.p < LEVEL and (own["p"] >= LEVEL).all()
            if contradicted and (unseen or missed):
                yield Disagreement(
                    column,
                    level,
                    versus,
                    within,
                    parameters,
                    name,
                    test.estimate,
                    test.p,
                    predicted,
                )


def _mean(predictions: pd.DataFrame, group: str) -> float:
    own = predictions[predictions["group"] == group] if group else predictions
    return float(np.average(own["predicted"], weights=own["people"])) if len(own) else np.nan


def _comparing(
    measures: Measures, column: str, level: str, versus: str
) -> dict[str, dict[str, int]]:
    """The signed sums of measures that set one level of a column against another, by name."""
    windows = measures.windows
    codes, labels = levels(measures.positions.table, column)

    def level_in(window: Window | str) -> str:
        counts = np.bincount(codes[windows.rows(windows.resolved(window))], minlength=1)
        return labels[counts.argmax()] if counts.max() > MOSTLY * counts.sum() else ""

    lying = {name: level_in(name) for name in windows.settings if name in measures.table}
    found = {}
    for name in lying:
        for baseline in windows.settings[name].baseline[-1:]:
            if {lying[name], level_in(baseline)} == {level, versus}:
                found[name] = {name: 1 if lying[name] == level else -1}
        for other in lying:
            if stem_of(other) == stem_of(name) and (lying[name], lying[other]) == (level, versus):
                found[stem_of(name)] = {name: 1, other: -1}
    return found
