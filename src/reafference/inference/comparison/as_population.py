"""When models must be compared as one population, rather than person by person."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from reafference.inference.comparison.cross_fitting import MOST_PEOPLE
from reafference.inference.dataset import evenly
from reafference.inference.fitting import fit_sample
from reafference.inference.parallel import Jobs
from reafference.inference.results import Fit
from reafference.trials.columns import MOVEMENTS, PERTURBATIONS, kind_of, stimuli_of
from reafference.trials.runs import felt, is_word

FEWEST_PEOPLE = 6  # who make a population
FEWEST_RESPONSES = 12  # of one person for each parameter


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


def schedules_differ(trials: pd.DataFrame) -> bool:
    """Whether groups differ in the size or the amount of a perturbation, or in their feedback.

    Directions do not count, nor does an order that is drawn anew for each person. Without a column
    of groups, people who met the same largest perturbation are a group.
    """
    if kind_of(trials) == "reach":
        reaches = trials[is_word(trials, "trial_kind", *MOVEMENTS)]
        sizes = {name: abs(felt(reaches, name)) for name in PERTURBATIONS}
        modes = {mode: is_word(reaches, "fb_mode", mode) for mode in ("none", "clamped")}
        facts = pd.DataFrame(sizes | modes, reaches.index).groupby(
            reaches["subject"], observed=True
        )
        largest = facts[list(PERTURBATIONS)].max().max(axis=1)
    else:
        stimuli = trials[stimuli_of(trials)]
        spread = stimuli.max(axis=1) - stimuli.min(axis=1)
        sizes = {"conflict": spread} if kind_of(trials) == "localisation" else dict(stimuli.abs())
        facts = pd.DataFrame(sizes).groupby(trials["subject"], observed=True)
        largest = facts.max().max(axis=1)
    people = facts.mean()
    first = trials.drop_duplicates("subject").set_index("subject")
    groups = people.groupby(
        first.get("group", largest.round(2)).reindex(people.index), observed=True
    )
    means = groups.mean()[groups.size() > 2]
    if len(means) < 2:
        return False
    apart, within = means.max() - means.min(), np.sqrt(groups.var().mean())
    return bool((apart > np.maximum(0.1 * means.max(), 2 * within) + 1e-9).any())


def as_one_population(fit: Fit, jobs: Jobs) -> Fit:
    """The hierarchical fit in which everyone is drawn from one population, whatever their group."""
    some = fit.of(evenly(fit.table.index, 2 * MOST_PEOPLE))
    return fit_sample(some.sample, replace(fit.settings, method="hierarchical"), jobs)
