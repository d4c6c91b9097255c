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
        check_column_type=False,
        rtol=1e-12,
    )


def experiment(
    people: int = 6,
    *,
    days: int = 1,
    unseen: str = "",
    targets: Sequence[float] = (),
    seed: int = 0,
) -> pd.DataFrame:
    """One-state learners. `unseen` is "block" or "scattered". A night halves the state."""
    random = np.random.default_rng(seed)
    rotation = blocks((24, 0), (96, 30), (40, 0)) if days == 1 else blocks((24, 0), (136, 30))
    trial = np.arange(len(rotation))
    day = trial * days // len(trial) + 1
    hidden = {
        "": np.zeros((people, len(trial)), bool),
        "block": np.tile((trial >= 120) & (trial < 144), (people, 1)),
        "scattered": random.random((people, len(trial))) < 0.25,
    }[unseen]
    state, hands = np.zeros(people), []
    for i in trial:
        state = state * (0.5 if i and day[i] != day[i - 1] else 1)
        hands.append(state + random.normal(0, 2.5, people))
        error = (hands[-1] + rotation[i]) * ~hidden[:, i]
        state = 0.97 * state - 0.15 * error + random.normal(0, 0.4, people)
    table = pd.DataFrame(
        {
            "subject": np.repeat(np.arange(people) + 1, len(trial)),
            "session": np.tile(day, people),
            "trial": np.tile(trial + 1, people),
            "rotation": np.tile(rotation, people),
            "hand_angle": np.transpose(hands).ravel().round(3),
        }
    )
    turned = np.where(table["rotation"], "rotated", "veridical")
    table["fb_mode"] = np.where(hidden.ravel(), "none", turned)
    if targets:
        rounds = len(table) // len(targets)
        table["target_angle"] = np.concatenate([random.permutation(targets) for _ in range(rounds)])
    return table if days > 1 else table.drop(columns="session")


def assert_same_experience(read: pd.DataFrame, expected: pd.DataFrame) -> None:
    """The same people had the same trials on the same days, whatever they and those are called."""

    def facts(table):
        person = pd.factorize(table["subject"])[0]
        day = table.get("session", pd.Series(0, table.index)).astype(str)
        mode = table["fb_mode"].astype(str)
        return pd.DataFrame(
            {
                "person": person,
                "night": (day != day.shift()).to_numpy() & (np.diff(person, prepend=-1) == 0),
                "mode": mode.to_numpy(object),
                "rotation": table["rotation"].where(mode != "none", 0).to_numpy(float),
                "hand": table["hand_angle"].to_numpy(float),
            }
        )

    pd.testing.assert_frame_equal(facts(read), facts(expected), atol=2e-3)
