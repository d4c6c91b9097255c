"""When models must be compared as one population, rather than person by person."""

from collections.abc import Sequence
from dataclasses import replace

from reafference.inference.comparison.cross_fitting import MOST_PEOPLE
from reafference.inference.dataset import evenly
from reafference.inference.fitting import fit_dataset
from reafference.inference.parallel import Jobs
from reafference.inference.results import Fit
from reafference.trials.questions import schedules_differ

FEWEST_PEOPLE = 6  # to estimate a population from
FEWEST_RESPONSES = 12  # of one person for each parameter
DRAWS = 100  # effective ones; a comparison rests on means, which need fewer than intervals do


def why_pool(fits: Sequence[Fit]) -> str:
    """Why separate fits of these models would mislead, or "" if they would not."""
    people = fits[0].usable
    if len(people) < FEWEST_PEOPLE:
        return ""
    if schedules_differ(fits[0].trials):
        return "the groups had different schedules, which each person's own parameters could absorb"
    most = max(fit.estimates.count(axis=1).median() for fit in fits)
    if fits[0].table.loc[people, "n"].median() < FEWEST_RESPONSES * most:
        return "each person has few trials for so many parameters"
    return ""


def as_one_population(fit: Fit, jobs: Jobs) -> Fit:
    """The hierarchical fit in which everyone is drawn from one population, whatever their group."""
    some = fit.of(evenly(fit.table.index, 2 * MOST_PEOPLE))
    return fit_dataset(
        some.dataset, replace(fit.settings, method="hierarchical", draws=DRAWS), jobs
    )
