"""Simulated studies for the tests of reading, made without the project's own models."""

from collections.abc import Sequence

import numpy as np
import pandas as pd


def blocks(*pairs: tuple[int, float]) -> np.ndarray:
    """A perturbation for each trial, from (trials, size) pairs."""
    return np.concatenate([np.full(trials, size, float) for trials, size in pairs])


REBOUND = blocks((30, 0), (60, 30), (12, -30), (18, 0))


def study(
    perturbation: np.ndarray = REBOUND,
    people: int = 6,
    *,
    kind: str = "rotation",
    noise: float = 3,
    drift: float = 0.3,
    learning: Sequence[float] = (0.21, 0.04),
    retention: Sequence[float] = (0.7, 0.995),
    counterbalanced: bool = False,
    seed: int = 0,
) -> pd.DataFrame:
    """Two-state learners under a rotation, a clamp or a force."""
    random = np.random.default_rng(seed)
    sizes = np.outer((-1.0 if counterbalanced else 1.0) ** np.arange(people), perturbation) + 0.0
    states, hands = np.zeros((people, 2)), []
    for size in sizes.T:
        hand = states.sum(1) + noise * random.normal(size=people) + size * (kind == "force")
        error = {"rotation": hand + size, "clamp": np.where(size, size, hand), "force": hand}[kind]
        states = states * retention - np.outer(error, learning)
        states += drift * random.normal(size=states.shape)
        hands.append(hand)
    table = pd.DataFrame(
        {
            "subject": np.repeat([f"p{i + 1}" for i in range(people)], len(perturbation)),
            "trial": np.tile(np.arange(len(perturbation)) + 1, people),
            kind: sizes.ravel(),
            "hand_angle": np.transpose(hands).ravel(),
        }
    )
    if kind == "clamp":
        table["fb_mode"] = np.where(table["clamp"] == 0, "veridical", "clamped")
        table["clamp"] = table["clamp"].replace(0, np.nan)
    return table


def wide(table: pd.DataFrame, column: str = "hand_angle") -> pd.DataFrame:
    """A row for each trial and a column for each person."""
    return pd.DataFrame({who: rows[column].to_numpy() for who, rows in table.groupby("subject")})


def assert_same(read: pd.DataFrame, expected: pd.DataFrame) -> None:
    """`read` has the values of `expected`, in whatever types, and perhaps more columns."""
    pd.testing.assert_frame_equal(
        read[expected.columns].reset_index(drop=True).astype(object).infer_objects(),
        expected.reset_index(drop=True).astype(object).infer_objects(),
        check_dtype=False,
        rtol=1e-12,
    )
