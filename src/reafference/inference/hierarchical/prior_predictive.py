"""The prior predictive check: the studies that a hierarchical model expects before it is fitted."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from reafference.engine.protocol import Array, Bound
from reafference.errors import check_names, check_share, check_whole
from reafference.inference.dataset import Dataset, admit_for, evenly
from reafference.inference.fit_request import requested
from reafference.inference.fitting import fit
from reafference.inference.hierarchical.specification import FEWEST_PEOPLE, Specification
from reafference.inference.optimise.objective import Problem
from reafference.inference.optimise.person_fit import ranges_of
from reafference.inference.parameter_values import typical_values
from reafference.inference.settings import Settings
from reafference.inference.simulation import simulate
from reafference.inference.variants import Variant, model_of
from reafference.options import check_options
from reafference.spec.model import Model
from reafference.trials.averaging import directions
from reafference.trials.columns import responses_of

BINS, MOST_PEOPLE, STUDIES = 40, 60, 200
STATISTICS = "mean", "sd"
COLUMNS = ["response", "statistic", "bin", "observed", "low", "median", "high"]


def prior_predictive(
    model: str | Model | Variant,
    trials: pd.DataFrame,
    studies: int = STUDIES,
    level: float = 0.95,
    **options: Any,
) -> pd.DataFrame:
    """Simulate whole studies from a hierarchical model's priors, to see whether they are sensible.

    Each study draws a population from the priors, and then up to 60 people, on their own trials.

    Args:
        model: A model, the name of a built-in one, or a `Variant`.
        trials: The trial table, or a schedule without responses.
        studies: The number of studies to simulate, 200 by default.
        level: The share of them that lie between `low` and `high`, 0.95 by default.
        **options: Options of `rf.fit`, such as `priors`, `formula`, `fix` and `seed`.

    Returns:
        A table with a row for each `response`, `statistic` and `bin`. Each person's trials fall in
        up to 40 bins: in time for a learner, and otherwise from the lowest expected response to the
        highest. The statistics are the bin's "mean", with counterbalanced people mirrored, and its
        "sd", each averaged over people. `observed` is the table's own, and `low`, `median` and
        `high` are those of the simulated studies.
    """
    check_options(fit, options)
    check_names(
        "method for a prior predictive check",
        [options.pop("method", "hierarchical")],
        ["hierarchical"],
    )
    check_whole("studies", studies, 20, 10_000)
    check_share("level", level)
    options.pop("jobs", None)
    trials = admit_for([model_of(model)], trials)
    planned = not trials[responses_of(trials)].notna().any(axis=None)
    if planned:  # default priors scale with the responses, so typical people stand in
        dataset = Dataset(model_of(model), trials, (), options.get("targets"))
        values = typical_values(dataset.model, dataset.bind(next(iter(dataset.people))).scales)
        typical = dict(zip(dataset.model.parameters, values, strict=True))
        people = None if len(dataset.people) > 1 else 4 * FEWEST_PEOPLE
        trials = simulate(model_of(model), trials, typical, people, targets=dataset.targets)
    table = predicted(*requested(model, trials, method="hierarchical", **options), studies, level)
    return table.assign(observed=np.nan) if planned else table


def predicted(dataset: Dataset, settings: Settings, studies: int, level: float) -> pd.DataFrame:
    problems = {
        who: Problem(dataset.model, settings, columns, who in dataset.separated)
        for who, columns in dataset.people.items()
    }
    ranges = {k: ranges_of(p) for k, p in problems.items() if p.squares.n > len(p.space.free)}
    specification = Specification(dataset, settings, ranges)
    hierarchy, coordinates = specification.hierarchy, specification.coordinates
    random, subjects = np.random.default_rng(settings.seed), list(ranges)
    populations = hierarchy.drawn(studies, random)
    signs = directions(dataset.table).groupby(dataset.table["subject"], observed=True).first()
    each: dict[Hashable, Array] = {}
    for place in evenly(pd.RangeIndex(len(subjects)), MOST_PEOPLE):
        own, bound = (
            hierarchy.of(np.array([place])).gaussians(populations),
            problems[subjects[place]].bound,
        )
        u = random.standard_normal(own.means.shape[:2])
        drawn = own.means[..., 0] + np.einsum("jks,ks->js", own.roots[..., 0], u)
        with np.errstate(all="ignore"):  # an unstable learner may overflow
            simulated = bound.simulate(coordinates.values(drawn), random)
            typical = coordinates.values(np.zeros((len(drawn), 1)))
            sessions = signs[subjects[place]] * np.dstack([bound.observed, simulated])
            each[place] = _binned(bound, sessions, typical)

    stacked = np.ma.masked_invalid(list(each.values())).mean(0).filled(np.nan)
    rows = [
        (dataset.engine.responses[k], STATISTICS[statistic], place + 1, own[0], *ends)
        for k, statistic, place in np.ndindex(stacked.shape[:3])
        if not np.isnan((own := stacked[k, statistic, place])[0])
        for ends in [np.nanquantile(own[1:], [(1 - level) / 2, 0.5, (1 + level) / 2])]
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def _binned(bound: Bound, sessions: Array, typical: Array) -> Array:
    """[response, statistic, bin, session], from sessions[row, response, session]."""
    found = np.full((sessions.shape[1], len(STATISTICS), BINS, sessions.shape[2]), np.nan)
    expected = None if bound.model.sequential else bound.curve(typical)[..., 0]
    for k, observed in enumerate(bound.observed.T):
        rows = np.flatnonzero(~np.isnan(observed))
        rows = rows if expected is None else rows[np.argsort(expected[rows, k], kind="stable")]
        count = min(BINS, len(rows) // 3)
        for place, own in enumerate(np.array_split(sessions[rows, k], count) if count else ()):
            found[k, :, place] = own.mean(0), own.std(0, ddof=1)
    return found
