"""Everyone's log-likelihood at many coordinates, and a cheap emulator of one that is costly."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg.lapack import dpstrf

from reafference.engine.protocol import Array, Bound
from reafference.inference.hierarchical.person_values import Coordinates
from reafference.inference.hierarchical.transport import Sites

KNOTS = 400  # the exact values that an emulator interpolates, for each person
REMEMBERED = 1200  # those that it chooses them from
LENGTH, NUGGET = 3.0, 1e-5  # of its Gaussian kernel; the length is in SDs of the latest points
NEGLIGIBLE = 15  # a point whose log-likelihood is so far below the median is left out


class Likelihoods:
    """Arrays of coordinates are [coordinate, proposal, chain and person]."""

    def __init__(self, people: Sequence[Bound], coordinates: Coordinates) -> None:
        self._people, self._coordinates = people, coordinates
        self.known: list[Array] = []

    def exact(self, points: Array) -> Array:
        """[proposal, chain and person]"""
        by_person = points.reshape(len(points), -1, len(self._people)).swapaxes(1, 2)
        values = self._coordinates.values(np.ascontiguousarray(by_person))
        found = [person.loglik(own) for person, own in zip(self._people, values, strict=True)]
        return np.array(found).T.reshape(points.shape[1:])

    def remembered(self) -> Array:
        """For the next stretch's emulator: this one's knots, and some of the values since."""
        since = self.known[KNOTS:]
        return np.array(self.known[:KNOTS] + since[:: 1 + len(since) // (REMEMBERED - KNOTS)])

    def guide(self, points: Array) -> Array:
        """The log-likelihood by which moves are chosen."""
        return self.exact(points)

    def error(self, points: Array) -> Array:
        """exact - guide at points[coordinate, chain and person], by which a move is corrected."""
        return np.zeros(points.shape[1])


class Emulated(Likelihoods):
    """The guide is the person's site, plus a Gaussian process through earlier exact values.

    A move that the guide chose is accepted by its error (delayed acceptance; Christen & Fox 2005),
    so the sampler stays exact with one exact value for each move. `known` is [point, coordinate and
    then log-likelihood, person], and new values are added to it.
    """

    def __init__(
        self, people: Sequence[Bound], coordinates: Coordinates, sites: Sites, known: Array
    ) -> None:
        super().__init__(people, coordinates)
        self._information, self._shift = sites.information.T, sites.shift.T[:, None]
        points, logliks = known[:, :-1].transpose(2, 0, 1), known[:, -1].T
        useful = logliks > np.median(logliks, 1, keepdims=True) - NEGLIGIBLE
        latest, counted = points[:, -KNOTS:], useful[:, -KNOTS:, None]
        self._mean = latest.mean(1, keepdims=True, where=counted)
        centred = (latest - self._mean) * counted
        covariance = centred.swapaxes(1, 2) @ centred / KNOTS + 1e-8 * np.eye(points.shape[2])
        self._whiten = np.linalg.inv(np.linalg.cholesky(covariance)).swapaxes(1, 2) / LENGTH
        whitened, residuals = (points - self._mean) @ self._whiten, logliks - self._site(points)
        self._level = np.median(residuals, 1, keepdims=True)

        chosen = np.array([_spread_out(*own) for own in zip(whitened, useful, strict=True)])
        each = np.arange(len(people))[:, None], chosen
        self._knots, rest = whitened[each], np.where(useful, residuals - self._level, 0)[each]
        kernel = _kernel(self._knots, self._knots) + NUGGET * np.eye(KNOTS)
        self._weights = np.linalg.solve(kernel, rest[..., None])[..., 0]
        self.known = list(known.transpose(2, 0, 1)[each].transpose(1, 2, 0))

    def _site(self, points: Array) -> Array:
        return (points * (self._shift - points @ self._information / 2)).sum(2)

    def guide(self, points: Array) -> Array:
        own = points.reshape(len(points), -1, len(self._people)).T
        kernel = _kernel((own - self._mean) @ self._whiten, self._knots)
        found = self._site(own) + self._level + (kernel @ self._weights[..., None])[..., 0]
        return found.T.reshape(points.shape[1:])

    def error(self, points: Array) -> Array:
        exact = self.exact(points[:, None])
        if np.isfinite(points).all():
            each = np.concatenate([points, exact.clip(-1e100)])
            self.known += list(each.reshape(len(each), -1, len(self._people)).swapaxes(0, 1))
        return (exact - self.guide(points[:, None]))[0]


def _spread_out(points: Array, useful: Array) -> Array:
    """The points that each say most beyond those before, by a pivoted Cholesky factorisation. That
    keeps the tails of a posterior, which a chain seldom visits.
    """
    kernel = (_kernel(points, points) + NUGGET * np.eye(len(points))) * np.outer(useful, useful)
    return dpstrf(kernel)[1][:KNOTS] - 1


def _kernel(a: Array, b: Array) -> Array:
    squares = (a**2).sum(-1)[..., None] + (b**2).sum(-1)[..., None, :]
    return np.exp(a @ b.swapaxes(-1, -2) - squares / 2)
