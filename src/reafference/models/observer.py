"""Observers: models in which each localisation trial stands alone."""

import inspect
from dataclasses import dataclass

import numpy as np

from reafference.models import senses
from reafference.models.integration import CHAPTER, Rule, competitive, minimum_variance, stochastic
from reafference.models.model import Cue, Design, Model
from reafference.models.parameters import Parameter, rate

LAPSES = {
    "lapse": rate("chance of a response that ignores the cues", (0.001, 0.05)).but(
        bounds=(0, 0.5), limits=(0, 1), default=0
    ),
    "lapse_range": Parameter(
        "a lapse is uniform within this of 0; at 0, twice the farthest cue, or the farthest report",
        bounds=(0, 20),
        unit="position",
        limits=(0, np.inf),
        default=0,
        held=True,
    ),
}

RESPONDING = """
x_i    = gain * position + bias + N(sqrt(V_i)), with V_i = sd^2 + (growth * position)^2
report = estimate + N(report_sd);   right = 1 if estimate > 0;   or, on a lapse, a guess"""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Observer(Model):
    """An integration rule, between the senses and the response."""

    rule: Rule
    cues: tuple[Cue, ...]


def observer(
    name: str, rule: Rule, design: Design | None = None, declared: Model | None = None
) -> Observer:
    """The observer that applies `rule`. It takes its cues from whatever table it meets."""

    def on_design(design: Design) -> Observer:
        return observer(name, rule, design, made)

    design = design or Design()
    parameters = senses.parameters(design) | LAPSES
    made = Observer(
        name=name,
        description=f"{inspect.getdoc(rule)}{RESPONDING}",
        source=CHAPTER,
        table="localisation",
        parameters=parameters,
        regimes=senses.regimes(design),
        smooth=rule is not competitive,
        on_design=on_design,
        made_from=declared,
        rule=rule,
        cues=design.cues,
    )
    return made


OBSERVERS = (
    observer("minimum-variance", minimum_variance),
    observer("competitive", competitive),
    observer("stochastic", stochastic),
)
