"""Several models fitted to one table, and compared wherever they predict the same things."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from reafference.errors import InputError, check_names
from reafference.inference.comparison import compare, labelled
from reafference.inference.fitting import fit
from reafference.inference.results import Fit
from reafference.inference.sample import Sample, Targets
from reafference.inference.space import Range
from reafference.inference.values import STATISTICS
from reafference.models.catalogue import get_model
from reafference.models.model import Model


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """Fits of one study. `analysis["mle"]` is that model's fit to the most responses."""

    fits: Sequence[Fit]

    @property
    def rounds(self) -> list[list[Fit]]:
        """The fits, grouped by what they were scored on, fewest responses first."""
        groups: dict[tuple[str, bool], list[Fit]] = {}
        for one in sorted(self.fits, key=lambda one: len(one.responses)):
            groups.setdefault((one.observations, one.method == "lsq"), []).append(one)
        return list(groups.values())

    @property
    def fullest(self) -> list[Fit]:
        """Each model's fit to the most responses."""
        by_name = {name: one for fits in self.rounds for name, one in labelled(fits).items()}
        return list(by_name.values())

    @property
    def comparison(self) -> pd.DataFrame:
        """`rf.compare` for each round in turn."""
        return pd.concat([compare(fits) for fits in self.rounds]).reset_index()

    @property
    def table(self) -> pd.DataFrame:
        """A row for each model, set of responses and subject."""
        tables = [
            one.table.reset_index().assign(
                model=name,
                responses="+".join(one.responses),
                method=one.method,
                targets=one.targets,
            )
            for fits in self.rounds
            for name, one in labelled(fits).items()
        ]
        table, trials = pd.concat(tables, ignore_index=True), self.fits[0].trials
        if "group" in trials:
            table["group"] = table["subject"].map(trials.groupby("subject")["group"].first())
        first = [
            name
            for name in ("model", "responses", "subject", "group", "method", "targets")
            if name in table
        ]
        return table[[*first, *table.columns.drop([*first, *STATISTICS]), *STATISTICS]]

    def __getitem__(self, model: str) -> Fit:
        by_name = labelled(self.fullest)
        check_names("model", [model], by_name)
        return by_name[model]

    def __repr__(self) -> str:
        return self.comparison.to_string(index=False)


Result = Fit | Sequence[Fit] | Analysis


def as_analysis(result: Result) -> Analysis:
    if isinstance(result, Analysis):
        return result
    fits = [result] if isinstance(result, Fit) else list(result)
    if not fits or not all(isinstance(one, Fit) for one in fits):
        raise InputError("Expected a fit, a list of fits or an analysis.")
    return Analysis(fits)


def fit_models(
    models: Sequence[str | Model],
    trials: pd.DataFrame,
    *,
    fix: Mapping[str, float] | None = None,
    bounds: Mapping[str, Range] | None = None,
    responses: str | Sequence[str] | None = None,
    **settings: Any,
) -> Analysis:
    """Fit every model to the responses that all predict, then some to the fuller sets they can.

    A name in `fix` or `bounds` applies to each model that has such a parameter.
    """
    targets: Targets = "generalise" if settings.get("targets") == "generalise" else "pooled"
    scored, names = {}, {}
    for model in dict.fromkeys(map(get_model, models)):
        sample = Sample(model, trials, targets=targets)
        sample.require_responses()
        scored[model] = set(sample.responses)
        names[model] = {
            part for name in sample.model.parameters for part in (name, name.partition("[")[0])
        }
    check_names("parameter", [*(fix or {}), *(bounds or {})], sorted(set.union(*names.values())))
    if responses is not None:
        asked = [responses] if isinstance(responses, str) else responses
        check_names("response", asked, sorted(set.union(*scored.values())))
        scored = {model: own.intersection(asked) for model, own in scored.items()}
    shared = set.intersection(*scored.values())
    if not shared:
        raise InputError("These models have no response in common. Fit them separately.")

    def own(given: Mapping[str, Any] | None, model: Model) -> dict[str, Any]:
        return {name: value for name, value in (given or {}).items() if name in names[model]}

    rounds = dict.fromkeys(tuple(sorted(each)) for each in (shared, *scored.values()))
    return Analysis(
        [
            fit(
                model,
                trials,
                fix=own(fix, model),
                bounds=own(bounds, model),
                responses=each,
                **settings,
            )
            for each in sorted(rounds, key=len)
            for model in scored
            if scored[model].issuperset(each)
        ]
    )
