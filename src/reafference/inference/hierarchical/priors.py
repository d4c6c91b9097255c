"""Each parameter's prior: the user's, the model's own, or a weak one around its typical range."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from reafference.engine.protocol import Array
from reafference.errors import InputError, check_names
from reafference.inference.optimise.unit_cube import Range
from reafference.inference.parameter_values import by_level
from reafference.spec.links import DOMAINS, Link, linked, narrowest_link, unlinked
from reafference.spec.model import Model
from reafference.spec.parameters import Parameter, Prior

Priors = Mapping[str, Prior | Sequence[float]]

Z = float(ndtri(0.975))
NARROWEST, WIDEST = 1.0, 1.5  # a default prior's SD, in logits or natural logarithms
SPREAD, EFFECT = 1.0, 0.5  # likewise


class LinkedPrior(NamedTuple):
    """On the link scale, the population's mean is Gaussian about `centre` with the SD `width`."""

    link: Link
    centre: float
    width: float
    spread: float
    effect: float

    @property
    def natural(self) -> Prior:
        low, high = unlinked(self.link, self.centre + Z * self.width * np.array([-1, 1]))
        return Prior(float(low), float(high), self.spread, self.effect)


def link_within(p: Parameter, bounds: Range | None) -> Link:
    """Its own link, unless the user's bounds reach beyond that one's domain."""
    least, most = DOMAINS[p.link_function]
    return (
        narrowest_link(min(least, bounds[0]), max(most, bounds[1])) if bounds else p.link_function
    )


def checked_priors(model: Model, priors: Priors, bounds: Mapping[str, Range]) -> dict[str, Prior]:
    """For each level of the parameters that they name."""
    found = {}
    for name, given in by_level(model, priors).items():
        check_names(f"parameter of {model.name}", [name], model.parameters)
        try:
            prior = _as_prior(given)
            least, most = DOMAINS[link_within(model.parameters[name], bounds.get(name))]
            within = least < prior.low < prior.high < most
        except (TypeError, ValueError):
            raise InputError(
                f"The prior of {name} must be (low, high) or an rf.Prior, not {given!r}. On the "
                f"command line, write --prior {name}=LOW:HIGH."
            ) from None
        if not within:
            raise InputError(
                f"The prior of {name} must rise from low to high, and lie strictly between "
                f"{least:g} and {most:g}, not {prior.low:g} to {prior.high:g}."
            )
        if not all(0 < size < np.inf for size in (prior.spread, prior.effect) if size is not None):
            raise InputError(
                f"The spread and the effect in the prior of {name} must be above 0. For a value "
                "that is the same in everyone, use `share`."
            )
        found[name] = prior
    return found


def _as_prior(given: Any) -> Prior:
    """From its fields, which the command line gives as text."""
    if isinstance(given, str):
        raise TypeError
    fields = astuple(given) if isinstance(given, Prior) else given
    numbers: list[Any] = [None if field in (None, "") else float(field) for field in fields]
    return Prior(*numbers)


def default_prior(p: Parameter, size: float, bounds: Range | None) -> LinkedPrior:
    """The model's own, or else one that is centred on the typical range."""
    link, (low, high) = link_within(p, bounds), _typical_within(p, size, bounds)
    if link == "identity":
        weak = LinkedPrior(link, (low + high) / 2, high - low, (high - low) / 2, (high - low) / 4)
    else:  # a range that reaches an end of the domain is taken a hundredth of the way in
        (least, most), inward = DOMAINS[link], (high - low) / 100
        ends = np.array([low + inward * (low == least), high - inward * (high == most)])
        low, high = linked(link, ends)
        width = np.clip((high - low) / 3, NARROWEST, WIDEST)
        weak = LinkedPrior(link, (low + high) / 2, width, SPREAD, EFFECT)
    if p.prior is None:
        return weak
    on_link = size if link == "identity" else 1
    spread, effect = (each and each * on_link for each in (p.prior.spread, p.prior.effect))
    return replaced(weak, Prior(p.prior.low * size, p.prior.high * size, spread, effect))


def _typical_within(p: Parameter, size: float, bounds: Range | None) -> Array:
    """As much of the typical range as the bounds allow, or else as wide a range inside them."""
    low, high = np.multiply(p.typical if p.typical and np.ptp(p.typical) else p.bounds, size)
    least, most = bounds or np.multiply(p.bounds, size)
    if high <= least or low >= most:
        low, high = np.array([low, high]) + (least - low if high <= least else most - high)
    return np.clip([low, high], least, most)


def replaced(default: LinkedPrior, given: Prior | None) -> LinkedPrior:
    if given is None:
        return default
    low, high = linked(default.link, np.array([given.low, given.high], float))
    spread, effect = given.spread or default.spread, given.effect or default.effect
    return LinkedPrior(default.link, (low + high) / 2, (high - low) / (2 * Z), spread, effect)
