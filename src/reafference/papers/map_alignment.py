"""Learn two aligned maps, by minimising the cost in `theory/aligned_maps.py` with L-BFGS."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult, minimize

from reafference.errors import InputError, check_seed, check_whole
from reafference.inference.parallel import for_each
from reafference.theory import aligned_maps
from reafference.theory.aligned_maps import Array
from reafference.theory.information import mutual_information

MOST_SAMPLES, MOST_ATTRIBUTES, MOST_UNITS, MOST_RESTARTS = 100_000, 100, 50, 1000
SAMPLES_PER_UNIT = 5
ITERATIONS = 3000


@dataclass(frozen=True, eq=False)
class Whitening:
    """One sense's inputs, uncorrelated and of unit variance. It never sees the other sense."""

    mean: Array
    forward: Array  # [attribute, axis]
    back: Array  # [axis, attribute]

    def __call__(self, inputs: Array) -> Array:
        """[sample, attribute] -> [axis, sample]."""
        return self.forward.T @ (inputs - self.mean).T


@dataclass(frozen=True, eq=False)
class SensoryMap:
    """One sense's line of units. `centres` is [unit, attribute], in the inputs' own units."""

    centres: Array
    attributes: tuple[Hashable, ...] | None  # the columns' names, if it learned from a DataFrame
    whitening: Whitening = field(repr=False)

    def activity(self, inputs: ArrayLike) -> Array:
        """The activity of the map's units.

        Args:
            inputs: [sample, attribute], with the attributes that the map learned from.

        Returns:
            [sample, unit]. A row sums to 1.
        """
        if isinstance(inputs, pd.DataFrame) and self.attributes is not None:
            if missing := [name for name in self.attributes if name not in inputs]:
                raise InputError(f"inputs lacks columns that the map learned from: {missing}.")
            inputs = inputs[list(self.attributes)]
        table = _table(inputs, "inputs")
        if table.shape[1] != self.centres.shape[1]:
            raise InputError(
                f"inputs must be [sample, attribute] with the map's {self.centres.shape[1]} "
                f"attributes, but its shape is {np.shape(inputs)}. Give one sample as one row."
            )
        return aligned_maps.activity(self.whitening(self.centres).T, self.whitening(table)).T

    def position(self, inputs: ArrayLike) -> Array:
        """Where inputs fall along the map.

        Args:
            inputs: [sample, attribute], with the attributes that the map learned from.

        Returns:
            The centre of each sample's activity, from 0 at the first unit to 1 at the last.
        """
        return self.activity(inputs) @ aligned_maps.places(len(self.centres))


@dataclass(frozen=True, eq=False)
class AlignedMaps:
    """The two maps that `rf.align_maps` learned, and how they did on their training inputs.

    Attributes:
        first: The first sense's map. `first.centres` is [unit, attribute], in the inputs' own
            units. `first.activity(inputs)` gives each unit's activity, [sample, unit], and
            `first.position(inputs)` where each sample falls along the map, from 0 to 1.
        second: The second sense's map, likewise.
        joint: The joint distribution of activity, [unit of first, unit of second]. It sums to 1.
        information: The mutual information between the two maps, in bits.
        costs: The final cost of each restart, lowest first. These maps are those of the lowest.
        converged: Whether the optimiser converged on that restart.
        topographic: Whether the cost had the terms for order and alignment.
    """

    first: SensoryMap
    second: SensoryMap
    joint: Array = field(repr=False)
    information: float
    costs: tuple[float, ...]
    converged: bool
    topographic: bool


def align_maps(
    first: ArrayLike,
    second: ArrayLike,
    *,
    units: int = 10,
    topographic: bool = True,
    restarts: int = 4,
    seed: int | None = 0,
) -> AlignedMaps:
    """Learn a map for each of two senses, by maximising the mutual information between the maps.

    Both then code what the senses have in common.

    Args:
        first: The first sense's inputs, as an array or a DataFrame, [sample, attribute]. There may
            be up to 100,000 samples of 100 attributes.
        second: The second sense's inputs, paired with `first` row by row.
        units: The number of units in each map, from 3 to 50.
        topographic: Whether the cost has terms that order each map and align the two.
        restarts: How many times to optimise from random centres. The lowest cost wins.
        seed: The seed of those centres, or None for different ones on each call.

    Returns:
        An `AlignedMaps`, with both maps and their mutual information.
    """
    check_whole("units", units, 3, MOST_UNITS)
    check_whole("restarts", restarts, 1, MOST_RESTARTS)
    check_seed(seed)
    x, y = _paired(first, second, units)
    whiten_x, whiten_y = _whitening(x, "first"), _whitening(y, "second")
    inputs = whiten_x(x), whiten_y(y)

    # Centres start well within a tuning width of the mean, so every unit responds to every input.
    size = (restarts, units, len(inputs[0]) + len(inputs[1]))
    starts = np.random.default_rng(seed).normal(0, aligned_maps.tuning_width(units) / 2, size)
    weights = (aligned_maps.ORDER, aligned_maps.ALIGNMENT) if topographic else (0.0, 0.0)
    tasks = [(start, inputs, *weights) for start in starts]
    optima = for_each(_minimise, tasks, 1, "Aligning maps")
    optima.sort(key=lambda optimum: optimum.fun)

    c, d = np.hsplit(optima[0].x.reshape(units, -1), [len(inputs[0])])
    joint = aligned_maps.joint_activity(
        aligned_maps.activity(c, inputs[0]), aligned_maps.activity(d, inputs[1])
    )
    return AlignedMaps(
        first=SensoryMap(whiten_x.mean + c @ whiten_x.back, _names(first), whiten_x),
        second=SensoryMap(whiten_y.mean + d @ whiten_y.back, _names(second), whiten_y),
        joint=joint,
        information=mutual_information(joint),
        costs=tuple(float(optimum.fun) for optimum in optima),
        converged=bool(optima[0].success),
        topographic=bool(topographic),
    )


def paired_inputs(samples: int = 1000, seed: int | None = 0) -> tuple[Array, Array, Array]:
    """Simulate inputs to two senses that share one attribute, for `rf.align_maps`.

    Args:
        samples: The number of pairs.
        seed: The seed of the random draws, or None for different ones on each call.

    Returns:
        The first sense's inputs and the second's, each [sample, 2], and the shared attribute.
        Column 0 is that attribute, such as azimuth, plus the sense's own noise of SD 0.05. Column 1
        is private, such as colour or pitch. All three attributes are uniform on (-1, 1).
    """
    check_whole("samples", samples, 1, MOST_SAMPLES)
    check_seed(seed)
    random = np.random.default_rng(seed)
    shared, *private = random.uniform(-1, 1, (3, samples))
    first, second = (np.column_stack([random.normal(shared, 0.05), own]) for own in private)
    return first, second, shared


def _minimise(
    start: Array, inputs: tuple[Array, Array], order: float, alignment: float
) -> OptimizeResult:
    """One local optimisation, from both maps' centres side by side: [unit, axes of both]."""
    split = len(inputs[0])

    def cost(flat: Array) -> tuple[float, Array]:
        both = flat.reshape(start.shape)
        value, gradients = aligned_maps.cost(
            (both[:, :split], both[:, split:]), inputs, order, alignment
        )
        return value, np.hstack(gradients).ravel()

    options = {"maxiter": ITERATIONS, "ftol": 1e-8}
    return minimize(cost, start.ravel(), jac=True, method="L-BFGS-B", options=options)


def _whitening(inputs: Array, name: str) -> Whitening:
    span = np.ptp(inputs, axis=0)
    if not span.any():
        raise InputError(f"{name} is the same in every sample, so there is nothing to map.")
    # Scaling comes first, or an attribute in small units would be mistaken for rounding error.
    mean, scale = inputs.mean(0), np.divide(1, span, out=np.zeros_like(span), where=span > 0)
    _, sds, axes = np.linalg.svd((inputs - mean) * scale / len(inputs) ** 0.5, full_matrices=False)
    varies = sds > 1e-6 * sds[0]  # a constant or repeated attribute adds no axis
    sds, axes = sds[varies, None], axes[varies]
    return Whitening(mean, (axes / sds * scale).T, axes * sds * span)


def _paired(first: ArrayLike, second: ArrayLike, units: int) -> tuple[Array, Array]:
    x, y = _table(first, "first"), _table(second, "second")
    if len(x) != len(y):
        raise InputError(
            f"first has {len(x)} rows and second has {len(y)}. Each row is one sample, and must "
            "be in both."
        )
    indexes = [each.index for each in (first, second) if isinstance(each, pd.DataFrame | pd.Series)]
    if len(indexes) == 2 and not indexes[0].equals(indexes[1]):
        raise InputError(
            "first and second have different indexes, so their rows may not be pairs. Align them, "
            "or pass .to_numpy() to pair them as they stand."
        )
    attributes = max(x.shape[1], y.shape[1])
    if len(x) > MOST_SAMPLES or attributes > MOST_ATTRIBUTES:
        raise InputError(
            f"The limit is {MOST_SAMPLES:,} samples of {MOST_ATTRIBUTES} attributes, and these "
            f"inputs have {len(x):,} of {attributes:,}. Rows are samples; use a subset."
        )
    if len(x) < (needed := SAMPLES_PER_UNIT * max(units, attributes)):
        raise InputError(
            f"{units} units and {attributes} attributes need at least {needed} samples, and there "
            f"are {len(x)}. Use more samples, or fewer units or attributes."
        )
    return x, y


def _table(inputs: ArrayLike, name: str) -> Array:
    """[sample, attribute]; a single column may come as a plain list."""
    try:
        table = np.asarray(inputs, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} must hold only numbers, with none missing, in rows of equal length."
        ) from error
    if table.ndim not in (1, 2) or table.size == 0:
        raise InputError(f"{name} must be [sample, attribute], but its shape is {table.shape}.")
    table = table.reshape(len(table), -1)
    if (bad := np.flatnonzero(~np.isfinite(table).all(1))).size:
        raise InputError(
            f"{name} has a missing or infinite value in {bad.size} of its rows, starting with row "
            f"{bad[0]} (counting from 0). Drop those samples."
        )
    return table


def _names(inputs: ArrayLike) -> tuple[Hashable, ...] | None:
    if isinstance(inputs, pd.DataFrame) and inputs.columns.is_unique:
        return tuple(inputs.columns)
    return None
