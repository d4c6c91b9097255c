"""A Rao-Blackwellised particle filter: slow and random, but it converges on the true likelihood.

Each particle draws only what keeps the step from being linear: a discrete choice, a missing
response, or the argument of any other nonlinearity. Given those, a Kalman filter integrates out the
rest exactly. A bootstrap filter, which draws the hidden states too, would be simpler, but one
surprising reach would then leave no particle near the truth.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import logsumexp

from reafference.engine.compiler.program import Instruction, Program
from reafference.engine.protocol import Array

RUNS = 10
DEVIANCE, FIRST_PARAMETER = 1, 2  # registers; the first holds -2 log density of one event


def estimate(
    program: Program,
    blocks: Array,
    inputs: Array,
    given: Array,
    constant: float,
    particles: int,
    random: np.random.Generator,
) -> tuple[float, float]:
    """The log-likelihood, and its standard error from the scatter of independent runs."""
    with np.errstate(all="ignore"):
        runs = _runs(program, blocks, inputs, given, particles // RUNS, random) + constant
    # It is the likelihood that a run estimates without bias, not its logarithm.
    mean = logsumexp(np.where(np.isnan(runs), -np.inf, runs), b=1 / RUNS)
    if not np.isfinite(mean):
        return -np.inf, np.nan
    return mean, np.nan_to_num(np.exp(runs - mean)).std(ddof=1) / np.sqrt(RUNS)


def _runs(
    program: Program,
    blocks: Array,
    events: Array,
    given: Array,
    size: int,
    random: np.random.Generator,
) -> Array:
    """[run]. A register holds [run, particle], or one number while all particles agree."""
    uniform = FIRST_PARAMETER + len(given)  # the first draw; the others are normal
    drawn, states = range(uniform, uniform + program.draws), uniform + program.draws
    draws = [[r for r in drawn if any(r in (i.a, i.b) for i in b)] for b in program.blocks]

    registers: dict[int, Any] = dict(enumerate(given, FIRST_PARAMETER)) | program.literals
    _run(program.setup, registers, events[0])
    weights, totals = np.full((RUNS, size), 1 / size), np.zeros(RUNS)
    for block, inputs in zip(blocks, events, strict=True):
        for r in draws[block]:
            registers[r] = (random.random if r == uniform else random.standard_normal)((RUNS, size))
        _run(program.blocks[block], registers, inputs)
        deviance = registers.pop(DEVIANCE, 0.0)
        if not np.ndim(deviance):
            totals -= deviance / 2
            continue
        least = np.fmin.reduce(deviance, axis=1)
        weights *= np.fmax(np.exp((least[:, None] - deviance) / 2), 0)  # NaN has no weight
        totals += np.log(weights.sum(1)) - least / 2
        weights /= weights.sum(1, keepdims=True)
        if ((weights**2).sum(1) > 2 / size).any():  # effective sample size below a half
            survivors = _resampled(weights, random)
            for r in range(states, program.scratch):
                if np.ndim(registers[r]):
                    registers[r] = registers[r].take(survivors)
            weights.fill(1 / size)
    return totals


def _resampled(weights: Array, random: np.random.Generator) -> Array:
    """Systematic resampling in each run: a particle has its share of offspring, to within one."""
    size = weights.shape[1]
    so_far = np.ceil(np.nan_to_num(weights).cumsum(1) * size - random.random((RUNS, 1)))
    so_far[:, -1] = size
    offspring = np.diff(so_far.clip(0, size).astype(int), prepend=0)
    return np.repeat(np.arange(weights.size), offspring.ravel()).reshape(weights.shape)


def _run(block: Sequence[Instruction], registers: dict[int, Any], inputs: Array) -> None:
    for i in block:
        if i.operation == "input":
            registers[i.target] = inputs[i.a]
        else:
            function = getattr(np, i.operation)
            value = function(*(registers[i.a], registers[i.b])[: function.nin])
            registers[i.target] = 1.0 * value if i.operation == "less" else value
