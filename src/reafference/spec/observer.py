"""Observers: models in which each localisation trial stands alone."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from reafference.models.cues import causal_inference
from reafference.models.cues.causal_inference import Strategy
from reafference.models.cues.integration import (
    CHAPTER,
    Rule,
    competitive,
    minimum_variance,
    stochastic,
)
from reafference.spec import senses
from reafference.spec.model import Cue, Design, Model, Nested, Number, Values
from reafference.spec.parameters import Parameter, rate
from reafference.spec.plausibility import implausible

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
FACTOR = Parameter(
    "", (0.2, 5), (0.8, 1.5), limits=(1e-9, np.inf), spacing="near_zero", default=1, held=True
)

RESPONDING = """
x_i    = rescale * (gain * position + bias + N(sqrt(V_i)))
V_i    = sd^2 + (growth * position)^2, times pairing^2 when other cues are shown
report = estimate + N(report_sd), or the nearest button;   right = 1 if estimate > 0
On a lapse, every response is a guess."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Observer(Model):
    """An integration rule, between the senses and the response."""

    rule: Rule = minimum_variance
    cues: tuple[Cue, ...] = ()
    buttons: tuple[float, ...] = ()


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CausalObserver(Observer):
    """One who integrates only as far as the cues seem to have one source."""

    strategy: Strategy


def sensation(cue: Cue, column: Values, p: Values, paired: bool) -> tuple[Number, Number, Number]:
    """A sensation's mean and variance, and the variance believed, which omits the rescaling."""
    mean, variance = senses.sense(cue, column, p)
    if paired:
        variance = variance * p[f"{cue.name}_pairing"] ** 2
    rescale = p[f"{cue.name}_rescale"]
    return rescale * mean, rescale**2 * variance, variance


def observer(name: str, rule: Rule) -> Observer:
    """The observer that applies `rule`. It takes its cues from whatever table it meets."""
    description, smooth = f"{inspect.getdoc(rule)}{RESPONDING}", rule is not competitive
    return _sensing(
        Observer(name=name, description=description, source=CHAPTER, smooth=smooth, rule=rule)
    )


def causal_observer(strategy: Strategy) -> Observer:
    """The observer that infers the number of sources, and acts on that by `strategy`."""
    return _sensing(
        CausalObserver(
            name=f"causal-{strategy.__name__}",
            description=f"{inspect.getdoc(strategy)}{causal_inference.INFERRING}{RESPONDING}",
            source=causal_inference.KOERDING,
            parameters=causal_inference.BELIEFS,
            regimes=causal_inference.REGIMES,
            nested=[
                Nested({"p_common": 1, "prior_sd": np.inf}, INTEGRATORS[0]),
                Nested({"p_common": 0}),
                Nested({"p_common": 1}),
            ],
            strategy=strategy,
        )
    )


def _sensing(
    bare: Observer, design: Design | None = None, declared: Model | None = None
) -> Observer:
    """`bare`, with the senses and responses of a design."""
    design = design or Design()
    made: Observer = replace(
        bare,
        table="localisation",
        parameters={**bare.parameters, **senses.parameters(design), **LAPSES, **_factors(design)},
        regimes=[*bare.regimes, *senses.blurred(design)]
        if bare.regimes
        else senses.regimes(design),
        nested=[
            replace(case, model=case.model.on_design(design))
            if case.model and case.model.on_design
            else case
            for case in bare.nested
        ],
        on_design=lambda design: _sensing(bare, design, declared or made),
        made_from=declared,
        implausible=partial(implausible, design.cues),
        cues=design.cues,
        buttons=design.buttons,
    )
    return made


def _factors(design: Design) -> Mapping[str, Parameter]:
    meanings = {
        "pairing": "{} SD when other cues are shown, per unit of its SD alone",
        "rescale": "factor on the {} sensation, noise and all, that the observer is unaware of",
    }
    return {
        f"{cue.name}_{name}": FACTOR.but(meaning=meaning.format(cue.name))
        for name, meaning in meanings.items()
        for cue in design.cues
    }


INTEGRATORS = (
    observer("minimum-variance", minimum_variance),
    observer("competitive", competitive),
    observer("stochastic", stochastic),
)
INFERRERS = tuple(
    map(
        causal_observer,
        (causal_inference.averaging, causal_inference.selection, causal_inference.matching),
    )
)
OBSERVERS = *INTEGRATORS, *INFERRERS
