"""The engine of cue observers: their likelihood, predictions and simulation.

They share one design. Cues are sensed, a percept is formed (`linear_percepts.py`,
`causal_percepts.py`), and it is reported by pointing, by a button, as left or right, or as same or
different.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from reafference.engine.equations import derivation
from reafference.engine.equations.writer import Writer
from reafference.engine.gaussian_noise import gaussian_sd
from reafference.engine.observers.causal_percepts import CausalPercept
from reafference.engine.observers.linear_percepts import (
    ALL,
    TINY,
    Answers,
    LinearPercept,
    Named,
    Sensations,
    log_sum,
)
from reafference.engine.observers.scorable_rules import check_linear, recognised
from reafference.engine.protocol import Array, Bound, Columns, Engine
from reafference.errors import InputError
from reafference.spec import senses
from reafference.spec.observer import CausalObserver, Integrator, Observer, sensation
from reafference.trials.design_records import Cue
from reafference.trials.person_arrays import farthest_column

AT_ONCE = 2**16  # rows times parameter sets


@dataclass(frozen=True)
class Rows:
    """Rows with the same cues. `column` holds their stimuli as [row, 1].

    `asks` lists each response that they can have: its place, its kind and what it is about.
    """

    places: Array
    cues: tuple[Cue, ...]
    column: Columns
    asks: Sequence[tuple[int, str, int]]


@dataclass(frozen=True)
class Scored:
    """Distinct trials that hold the same responses, and how often each occurred.

    `guess_rate` is the probability of their discrete responses on a lapse, and `farthest` is each
    trial's largest report in size.
    """

    rows: Rows
    counts: Array
    answers: Answers
    guess_rate: float
    farthest: Any


class ObserverEngine(Engine):
    model: Observer

    def __init__(self, model: Integrator | CausalObserver) -> None:
        self.model, self.report_sd = model, gaussian_sd(model)
        self.responses = [*senses.asked("report", model.cues), *senses.asked("right", model.cues)]
        if isinstance(model, CausalObserver):
            self.percept: LinearPercept = CausalPercept(model.strategy, recognised(model))
            self.responses, self.exact = [*self.responses, "same"], False
        else:
            check_linear(model)
            self.percept = LinearPercept(model.rule)

    def methods(self, exact: bool) -> str:
        if exact:
            return "had a closed form, as a mixture of Gaussian responses and uniform lapses"
        return "was integrated over both sensations by adaptive Gauss-Legendre quadrature"

    def write_equations(self, writer: Writer, cases: Sequence[str]) -> None:
        if not isinstance(self.model, Integrator):
            return super().write_equations(writer, cases)
        writer.refuse(cases)
        derived = derivation.of_rule(self.model, self.model.cues, self.model.rule)
        writer.show("On a trial with every cue, the sensations combine as:", derived.cases)
        return writer.quote("In full")

    def check(self, columns: Columns) -> None:
        """The integration rules can represent any trial. Causal inference is about two cues."""
        if not isinstance(self.model, CausalObserver):
            return
        shown = np.bitwise_count(senses.present(self.model.cues, columns))
        held = {name: ~np.isnan(columns[name]) for name in self.responses if name in columns}
        one = sum(rows for name, rows in held.items() if "_" in name)
        both = held.get("report", False) | held.get("right", False)
        for rows, trouble in (
            (shown > 2, "takes two cues at a time. Leave out the trials that show more"),
            (
                (shown == 2) & (one * both > 0),
                "takes responses to each cue, or to both as one source, but not on one trial. "
                "Empty the report or right cell, or name its cue",
            ),
        ):
            if rows.any():
                trial = columns["trial"][rows.argmax()]
                raise InputError(f"trial {trial:g}: {self.model.name} {trouble}.")

    def bind(self, columns: Columns, responses: Sequence[str], separate: bool) -> "BoundObserver":
        self.check(columns)
        return BoundObserver(self, columns, responses)


class BoundObserver(Bound):
    model: Observer

    def __init__(self, engine: ObserverEngine, columns: Columns, scored: Sequence[str]) -> None:
        model, responses = engine.model, engine.responses
        self.model, self._responses, self._percept = model, responses, engine.percept
        self.exact, self._report_sd = engine.exact, engine.report_sd
        self.costly = not engine.exact
        inputs = senses.inputs(model.cues, columns)
        self._stimuli = {k: v for k, v in inputs.items() if k.startswith(("cue_", "level_"))}
        self._shown = senses.present(model.cues, columns)
        self._groups = [
            self._rows(np.flatnonzero(self._shown == bits)) for bits in set(self._shown) - {0}
        ]
        self._buttons = np.array(model.buttons)
        self._borders = np.array([-np.inf, *(self._buttons[1:] + self._buttons[:-1]) / 2, np.inf])

        given = np.zeros((len(self._shown), len(responses)), bool)
        for rows in self._groups:
            given[rows.places[:, None], [place for place, _, _ in rows.asks]] = True
        nothing = np.full(len(self._shown), np.nan)
        recorded = [columns.get(name, nothing) if name in scored else nothing for name in responses]
        self.observed = np.where(given, np.transpose(recorded), np.nan)

        def farthest(name: str) -> float:
            return np.nanmax([0, *columns.get(farthest_column(name), nothing)[:1]])

        cues = [2 * farthest(f"cue_{cue.name}") for cue in model.cues]
        reports = [farthest(name) for name in scored if name.startswith("report")]
        self._extent = max(*cues, *reports, 0) or 1.0

    @cached_property
    def scales(self) -> Mapping[str, float]:
        observed = dict(zip(self._responses, self.observed.T, strict=True))
        return senses.scales(self.model.cues, self._stimuli | observed) | {"same": 1.0}

    def _rows(self, places: Array) -> Rows:
        cues = senses.among(self.model.cues, self._shown[places[0]])
        asks = [
            (self._responses.index(name), kind, about)
            for kind in ("report", "right")
            for about, name in enumerate(senses.asked(kind, cues), ALL)
        ]
        if "same" in self._responses and cues[1:]:
            asks.append((self._responses.index("same"), "same", ALL))
        column = {name: values[places, None] for name, values in self._stimuli.items()}
        return Rows(places, cues, column, asks)

    @cached_property
    def _scored(self) -> list[Scored]:
        recorded = ~np.isnan(self.observed)
        first, _, counts = _distinct(*self.observed.T, *self._stimuli.values())
        kinds = _distinct(self._shown[first], *recorded[first].T)[1]
        groups = [(first[kinds == kind], counts[kinds == kind]) for kind in np.unique(kinds)]
        return [self._score(places, n) for places, n in groups if recorded[places[0]].any()]

    def _score(self, places: Array, counts: Array) -> Scored:
        rows, same, guess_rate = self._rows(places), None, 1.0
        reports: dict[int, Array] = {}
        limits: dict[int, tuple[Any, Any]] = {}
        for place, kind, about in rows.asks:
            values = self.observed[places, place, None]
            if np.isnan(values[0, 0]):
                continue
            if kind == "same":
                same, guess_rate = values, guess_rate / 2
            elif kind == "report" and not self._buttons.size:
                reports[about] = values
            else:
                borders = self._borders if kind == "report" else np.array([-np.inf, 0, np.inf])
                choice = np.searchsorted(borders, values) - 1
                low, high = limits.get(about, (-np.inf, np.inf))
                low, high = np.maximum(low, borders[choice]), np.minimum(high, borders[choice + 1])
                limits[about], guess_rate = (
                    (low, np.maximum(low, high)),
                    guess_rate / (len(borders) - 1),
                )
        farthest = np.abs([*reports.values()]).max(0, initial=0)
        return Scored(
            rows, counts.astype(float), Answers(reports, limits, same), guess_rate, farthest
        )

    def _batches(self, parameters: Array) -> Iterator[tuple[slice, Named]]:
        """The sets by name, so many at a time that memory stays bounded."""
        size = max(1, AT_ONCE // max(1, len(self.observed)))
        for start in range(0, len(parameters), size):
            yield slice(start, start + size), self._named(parameters[start : start + size])

    def _named(self, parameters: Array) -> Named:
        p = dict(zip(self.model.parameters, parameters.T, strict=True))
        none = np.zeros(len(parameters))
        p = {"lapse": none, "lapse_range": none} | p | {"report_sd": none + self._report_sd(p)}
        return p | {"lapse_range": np.where(p["lapse_range"] > 0, p["lapse_range"], self._extent)}

    def _sensed(self, rows: Rows, p: Named) -> Sensations:
        each = [sensation(cue, rows.column, p, len(rows.cues) > 1) for cue in rows.cues]
        means, variances, believed = zip(*each, strict=True)
        return Sensations(means, [v + TINY for v in variances], [v + TINY for v in believed])

    def loglik(self, parameters: Array) -> Array:
        total = np.zeros(len(parameters))
        with np.errstate(all="ignore"):
            for sets, p in self._batches(parameters):
                attends, limit = np.log1p(-p["lapse"]), p["lapse_range"]
                for scored in self._scored:
                    guess, answers = p["lapse"] * scored.guess_rate, scored.answers
                    if answers.reports:
                        guess = guess / (2 * limit) ** len(answers.reports)
                        guess = guess * (scored.farthest <= limit)
                    own = self._percept.log_density(self._sensed(scored.rows, p), answers, p, guess)
                    total[sets] += scored.counts @ log_sum([attends + own, np.log(guess)])
        return np.where(np.isnan(total), -np.inf, total)

    @cached_property
    def _conditions(self) -> list[tuple[Rows, Array, Array]]:
        """For each group, its distinct stimuli, its places, and which stimulus each place has."""
        found = [_distinct(*rows.column.values()) for rows in self._groups]
        return [
            (self._rows(rows.places[first]), rows.places, which)
            for rows, (first, which, _) in zip(self._groups, found, strict=True)
        ]

    def _moments(self, parameters: Array, power: int) -> Array:
        """The mean of each response to this power, as [row, response, set]."""
        out = np.full((*self.observed.shape, len(parameters)), np.nan)
        with np.errstate(all="ignore"):
            for sets, p in self._batches(parameters):
                for rows, places, which in self._conditions:
                    sensed, known = self._sensed(rows, p), {}
                    for place, kind, about in rows.asks:
                        key = kind, self._percept.reads(about, len(rows.cues))
                        if key not in known:
                            attended, guessed = self._moment(sensed, *key, p, power)
                            known[key] = (attended + p["lapse"] * (guessed - attended))[which]
                        out[places, place, sets] = known[key]
        return out

    def _moment(self, sensed: Sensations, kind: str, about: int, p: Named, power: int) -> Any:
        """Of one response, when the cues are attended to and on a lapse."""

        def probability(answers: Answers) -> Array:
            return np.exp(self._percept.log_density(sensed, answers, p, 0.01))

        if kind == "same":
            return probability(Answers(same=1)), 0.5
        if kind == "right":
            return probability(Answers(limits={about: (0, np.inf)})), 0.5
        if self._buttons.size:
            values = self._buttons**power
            steps = zip(np.diff(values), self._borders[1:-1], strict=True)
            rises = (
                step * probability(Answers(limits={about: (at, np.inf)})) for step, at in steps
            )
            return values[0] + sum(rises), values.mean()
        estimate = self._percept.moment(sensed, about, p, power)
        if power == 1:
            return estimate, 0
        return estimate + p["report_sd"] ** 2, p["lapse_range"] ** 2 / 3

    def curve(self, parameters: Array) -> Array:
        return self._moments(parameters, 1)

    def predict(self, parameters: Array) -> Array:
        mean, square = (self._moments(parameters, power) for power in (1, 2))
        return np.array([mean, square - mean**2])

    def simulate(self, parameters: Array, random: np.random.Generator) -> Array:
        p, out = self._named(parameters), np.full((*self.observed.shape, len(parameters)), np.nan)
        for rows in self._groups:
            for place, values in self._respond(rows, p, random):
                out[rows.places, place] = values
        return out

    def _respond(self, rows: Rows, p: Named, random: np.random.Generator) -> Iterator[Any]:
        sensed = self._sensed(rows, p)
        trials, sets = sensed.means[0].shape
        x = [
            m + np.sqrt(v) * random.standard_normal(m.shape)
            for m, v in zip(sensed.means, sensed.variances, strict=True)
        ]

        def one_of(probabilities: Sequence[Array]) -> list[Array]:
            drawn = (
                random.random((trials, sets))
                > np.cumsum(probabilities[:-1], 0).reshape(-1, trials, sets)
            ).sum(0)
            return [drawn == option for option in range(len(probabilities))]

        estimates, same = self._percept.draw(x, sensed, p, one_of)
        lapsed, shape = random.random((trials, sets)) < p["lapse"], (len(self._responses), sets)
        guesses = random.uniform(-1, 1, (trials, *shape))
        pointing_noise = p["report_sd"] * random.standard_normal((trials, *shape))
        for place, kind, about in rows.asks:
            estimate, guess = estimates[self._percept.reads(about, len(x))], guesses[:, place]
            if kind != "report":
                yield place, np.where(lapsed, guess > 0, same if kind == "same" else estimate > 0)
            elif self._buttons.size:
                anywhere = ((guess + 1) / 2 * len(self._buttons)).astype(int)
                nearest = np.searchsorted(self._borders[1:-1], estimate)
                yield place, self._buttons[np.where(lapsed, anywhere, nearest)]
            else:
                yield (
                    place,
                    np.where(lapsed, guess * p["lapse_range"], estimate + pointing_noise[:, place]),
                )


def _distinct(*columns: Array) -> Any:
    """The first row of each distinct kind, each row's kind, and each kind's count."""
    table = np.nan_to_num(np.column_stack(columns).astype(float), nan=np.inf)
    return np.unique(table, axis=0, return_index=True, return_inverse=True, return_counts=True)[1:]
