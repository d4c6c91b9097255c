"""Link functions: the scales on which predictors add up, and on which people are Gaussian."""

from typing import Literal

import numpy as np

from reafference.spec.values import Number

Link = Literal["identity", "log", "logit"]

DOMAINS: dict[Link, tuple[float, float]] = {
    "logit": (0, 1),
    "log": (0, np.inf),
    "identity": (-np.inf, np.inf),
}


def narrowest_link(low: float, high: float) -> Link:
    return next(link for link, (least, most) in DOMAINS.items() if least <= low and high <= most)


def linked(link: Link, values: Number) -> Number:
    """Natural values on the link's scale. The ends of its domain are infinite."""
    with np.errstate(divide="ignore"):
        if link == "logit":
            return np.log(values) - np.log1p(-values)
        return np.log(values) if link == "log" else values


def unlinked(link: Link, values: Number) -> Number:
    with np.errstate(over="ignore"):
        if link == "logit":
            return 1 / (1 + np.exp(-values))
        return np.exp(values) if link == "log" else values


def shifted(link: Link, value: Number, change: Number) -> Number:
    """unlinked(linked(value) + change), in a form that holds at the ends of the domain too."""
    if link == "identity":
        return value + change
    scaled = value * np.exp(change)
    return scaled if link == "log" else scaled / (1 - value + scaled)
