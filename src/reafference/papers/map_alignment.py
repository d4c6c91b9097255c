"""Learn two aligned maps from paired inputs, by descending the cost in `models/maps.py`."""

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
        """Each unit's activity, [sample, unit]. A row sums to 1."""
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
        """The centre of each sample's activity, from 0 at the first unit to 1 at the last."""
        return self.activity(inputs) @ aligned_maps.places(len(self.centres))


@dataclass(frozen=True, eq=False)
class AlignedMaps:
    """Two maps, and how they did on the inputs that they learned from."""

    first: SensoryMap
    second: SensoryMap
    joint: Array = field(repr=False)  # [unit of first, unit of second], summing to 1
    information: float  # bits
    costs: tuple[float, ...]  # where each restart ended, lowest first; these maps are the lowest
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
    """Learn a map for each of two senses, so that both code what the senses have in common.

    `first` and `second` are arrays or DataFrames, [sample, attribute], paired row by row. Each of
    the `restarts` begins at random centres, and the lowest cost wins. `topographic=False` drops the
    terms for order and alignment. Limits: 100,000 samples, 100 attributes and 50 units.
    """
    check_whole("units", units, 3, MOST_UNITS)
    check_whole("restarts", restarts, 1, MOST_RESTARTS)
    check_seed(seed)
    x, y = _paired(first, second, units)
    whiten_x, whiten_y = _whitening(x, "first"), _whitening(y, "second")
    inputs = whiten_x(x), whiten_y(y)

    # Centres start well within a tuning width of the mean, so that every unit hears every input.
    size = (restarts, units, len(inputs[0]) + len(inputs[1]))
    starts = np.random.default_rng(seed).normal(0, aligned_maps.tuning_width(units) / 2, size)
    weights = (aligned_maps.ORDER, aligned_maps.ALIGNMENT) if topographic else (0.0, 0.0)
    ends = for_each(_descend, [(start, inputs, *weights) for start in starts], 1, "Aligning maps")
    ends.sort(key=lambda end: end.fun)

    c, d = np.hsplit(ends[0].x.reshape(units, -1), [len(inputs[0])])
    joint = aligned_maps.joint_activity(
        aligned_maps.activity(c, inputs[0]), aligned_maps.activity(d, inputs[1])
    )
    return AlignedMaps(
        first=SensoryMap(whiten_x.mean + c @ whiten_x.back, _names(first), whiten_x),
        second=SensoryMap(whiten_y.mean + d @ whiten_y.back, _names(second), whiten_y),
        joint=joint,
        information=mutual_information(joint),
        costs=tuple(float(end.fun) for end in ends),
        converged=bool(ends[0].success),
        topographic=bool(topographic),
    )


def paired_inputs(samples: int = 1000, seed: int | None = 0) -> tuple[Array, Array, Array]:
    """Simulated inputs to two senses, each [sample, 2], and the attribute that they share.

    Column 0 is the shared attribute, such as azimuth, plus the sense's own noise of SD 0.05.
    Column 1 is private, such as colour or pitch. All three attributes are uniform on (-1, 1).
    """
    check_whole("samples", samples, 1, MOST_SAMPLES)
    check_seed(seed)
    random = np.random.default_rng(seed)
    shared, *private = random.uniform(-1, 1, (3, samples))
    first, second = (np.column_stack([random.normal(shared, 0.05), own]) for own in private)
    return first, second, shared


def _descend(
    start: Array, inputs: tuple[Array, Array], order: float, alignment: float
) -> OptimizeResult:
    """From both maps' centres side by side, [unit, axis of first + axis of second]."""
    split = len(inputs[0])

    def cost(flat: Array) -> tuple[float, Array]:
        both = flat.reshape(start.shape)
        value, slopes = aligned_maps.cost(
            (both[:, :split], both[:, split:]), inputs, order, alignment
        )
        return value, np.hstack(slopes).ravel()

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
