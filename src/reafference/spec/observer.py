"""Observers: models in which each localisation trial stands alone."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from reafference.spec import senses
from reafference.spec.model import Model
from reafference.spec.parameters import Parameter, rate
from reafference.spec.plausibility import implausible
from reafference.spec.response_noise import ResponseNoise
from reafference.spec.values import Number, Values
from reafference.trials.columns import Kind
from reafference.trials.design_records import Cue, Design

Signals = Sequence[Number]
OneOf = Callable[[Signals], Signals]  # draws an option by its probability, as a 1 among 0s
Rule = Callable[[Signals, Signals, OneOf], Number]  # from sensations and variances to an estimate
Strategy = Callable[[Number, OneOf], Number]  # from the posterior of one source to its weight

POINTING_WITH_LAPSES = replace(senses.POINTING, lapses=True)
LAPSES = {
    "lapse": rate("probability of a response that ignores the cues", (0.001, 0.05)).but(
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
    """A rule between the senses and the response."""

    engine: str = "reafference.engine.observers.observer_engine:ObserverEngine"
    table: Kind = "localisation"
    noise: ResponseNoise = POINTING_WITH_LAPSES
    cues: tuple[Cue, ...] = ()
    buttons: tuple[float, ...] = ()


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Integrator(Observer):
    """An observer who makes a single estimate from all the cues."""

    rule: Rule


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CausalObserver(Observer):
    """An observer who integrates only as far as the cues seem to have one source."""

    estimates_each_cue: bool = True
    strategy: Strategy


Family = TypeVar("Family", bound=Observer)


def sensation(cue: Cue, column: Values, p: Values, paired: bool) -> tuple[Number, Number, Number]:
    """A sensation's mean and variance, and the variance believed, which omits the rescaling."""
    mean, variance = senses.sense(cue, column, p)
    if paired:
        variance = variance * p[f"{cue.name}_pairing"] ** 2
    rescale = p[f"{cue.name}_rescale"]
    return rescale * mean, rescale**2 * variance, variance


def observer(name: str, **declared: Any) -> Callable[[Rule], Integrator]:
    """Turn `rule(x, variances, one_of)` into a model. It takes its cues from each table."""

    def declare(rule: Rule) -> Integrator:
        description = f"{inspect.getdoc(rule) or ''}{RESPONDING}"
        return _sensing(Integrator(name=name, description=description, rule=rule, **declared))

    return declare


def causal_observer(
    name: str, equations: str, **declared: Any
) -> Callable[[Strategy], CausalObserver]:
    """Turn `strategy(posterior, one_of)` into a model that infers the number of sources."""

    def declare(strategy: Strategy) -> CausalObserver:
        text = f"{inspect.getdoc(strategy) or ''}{equations}{RESPONDING}"
        return _sensing(CausalObserver(name=name, description=text, strategy=strategy, **declared))

    return declare


def _sensing(bare: Family, design: Design | None = None, declared: Model | None = None) -> Family:
    """`bare`, with the senses and responses of a design."""
    design = design or Design()
    noise = {**bare.noise.parameters, **(LAPSES if bare.noise.lapses else {})}
    made: Family = replace(
        bare,
        columns=senses.cue_columns(design),
        parameters={**bare.parameters, **senses.parameters(design), **noise, **_factors(design)},
        regimes=[*bare.regimes, *senses.uninformative_cue(design)]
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
