"""Learners behind the protocol that inference uses."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from reafference.engine.derived import Programs
from reafference.engine.machine import Machine, Run
from reafference.engine.protocol import Array, Columns, Moments, Track
from reafference.engine.smoother import informed, look_back
from reafference.engine.symbols import depends_on
from reafference.engine.tracing import Traced
from reafference.errors import InputError, unknown
from reafference.models.learner import Learner

START = -1  # the case of the event that resets the state


class LearnerEngine:
    """A traced learner. Each of its machines is built when it is first needed."""

    def __init__(self, learner: Learner) -> None:
        self.task, self.traced = learner.task, Traced(learner)
        self.responses, self.exact = self.traced.responses, self.traced.exact
        self.states = [variable.name for variable in self.traced.shown]
        self.check, self.shares_schedule = learner.task.events, learner.task.shares_schedule
        self._programs = Programs(self.traced)

        # Tables by case, with a last row for START.
        transitions = self.traced.transitions
        self.bits = np.zeros((len(transitions) + 1, len(self.responses)), int)
        self.reads = np.zeros((len(transitions) + 1, len(self.traced.columns)), bool)
        for case, t in enumerate(transitions):
            for bit, response in enumerate(reversed(t.responses)):
                self.bits[case, self.responses.index(response)] = 2**bit
            results = [*t.responses.values(), *t.changes.values()]
            self.reads[case] = [depends_on(results, [c]) for c in self.traced.columns.values()]
        self.first_block = np.cumsum([1, *(2 ** len(t.responses) for t in transitions)])
        self.first_block[START] = 0

    def bind(self, columns: Columns, responses: Sequence[str], separate: bool) -> "BoundLearner":
        return BoundLearner(self, columns, responses, separate)

    @cached_property
    def likelihood(self) -> Machine:
        return Machine(self._programs.likelihood(), native=True)

    @cached_property
    def curve(self) -> Machine:
        return Machine(self._programs.simulation(noisy=False), native=True)

    @cached_property
    def simulation(self) -> Machine:
        return Machine(self._programs.simulation(noisy=True), native=False)

    @cached_property
    def tracking(self) -> tuple[Machine, dict[str, Any]]:
        program, places = self._programs.tracking()
        return Machine(program, native=False), places


class BoundLearner:
    """A learner and one person's events."""

    def __init__(
        self, engine: LearnerEngine, columns: Columns, responses: Sequence[str], separate: bool
    ) -> None:
        self._engine, self._columns = engine, columns
        cases, rows = engine.task.events(columns)
        tracks = engine.task.tracks(columns, rows, cases) if separate else [slice(None)]
        self._cases = np.concatenate([part for t in tracks for part in ([START], cases[t])])
        # A gap shares its row with the event after it, which is the row's own.
        rows = np.where(np.diff(rows, append=-1) == 0, ~rows, rows)
        rows = np.concatenate([part for t in tracks for part in ([-1], rows[t])])
        self._event_of_row = np.empty(len(columns["trial"]), int)
        self._event_of_row[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
        rows = np.where(rows < 0, ~rows, rows)

        read = len(engine.traced.columns)
        self._inputs = np.full((len(rows), read + len(engine.responses)), np.nan)
        for k, name in enumerate(engine.traced.columns):
            self._inputs[:, k] = self._column(name, rows, engine.reads[self._cases, k])
        self._blocks = engine.first_block[self._cases]
        for k, name in enumerate(engine.responses):
            if name in responses and name in columns:
                values = columns[name][rows]
                bits = engine.bits[self._cases, k] * ~np.isnan(values)
                self._inputs[:, read + k] = np.where(bits, values, np.nan)
                self._blocks += bits
        self.observed = self._inputs[self._event_of_row, read:]
        self._constant = -0.5 * np.log(2 * np.pi) * np.count_nonzero(~np.isnan(self.observed))

    def _column(self, name: str, rows: Any, needed: Any) -> Array:
        values = self._engine.task.column(self._columns, name)
        if values is None:
            raise InputError(unknown("numeric column in the model's step", name, self._columns))
        values = values[rows]
        if (empty := needed & np.isnan(values)).any():
            trial = self._columns["trial"][rows[empty.argmax()]]
            raise InputError(f"trial {trial}, column {name!r}: the model needs it. Fill the cell.")
        return values

    @cached_property
    def scales(self) -> dict[str, float]:
        # Responses that are not scored must not sway the search.
        stimuli = {k: v for k, v in self._columns.items() if k not in self._engine.task.responses}
        scored = dict(zip(self._engine.responses, self.observed.T, strict=True))
        return self._engine.task.scales(stimuli | scored)

    @cached_property
    def _likelihood(self) -> Run:
        return self._engine.likelihood.load(self._blocks, self._inputs)

    @cached_property
    def _curve(self) -> Run:
        return self._engine.curve.load(self._cases + 1, self._inputs)

    def loglik(self, parameters: Array) -> Array:
        return self._likelihood.log_density(parameters) + self._constant

    def curve(self, parameters: Array) -> Array:
        return self._curve.outputs(parameters)[self._event_of_row]

    def simulate(self, parameters: Array, random: np.random.Generator) -> Array:
        machine = self._engine.simulation
        draws = random.standard_normal((len(parameters), len(self._cases), machine.program.draws))
        run = machine.load(self._cases + 1, self._inputs)
        return run.outputs(parameters, draws)[self._event_of_row]

    def track(self, parameters: Array) -> Track:
        (machine, places), traced = self._engine.tracking, self._engine.traced
        out = machine.load(self._blocks, self._inputs).outputs(parameters[None])[..., 0]
        part = {name: np.ascontiguousarray(out[:, place]) for name, place in places.items()}
        place = {variable: index for index, variable in enumerate(traced.start)}
        noisy, shown = ([place[v] for v in group] for group in (traced.noisy, traced.shown))

        def given(score: Array, information: Array) -> Moments:
            mean, variance = part["mean"].copy(), np.zeros_like(part["mean"])
            mean[:, noisy], spread = informed(
                mean[:, noisy], part["covariance"], score, information
            )
            variance[:, noisy] = np.diagonal(spread, axis1=1, axis2=2).clip(0)
            return Moments(*(m[self._event_of_row][:, shown] for m in (mean, variance)))

        evidence = part["score"], part["information"]
        return Track(
            Moments(*np.moveaxis(part["predicted"][self._event_of_row], -1, 0)),
            {
                "predicted": given(*map(np.zeros_like, evidence)),
                "filtered": given(*evidence),
                "smoothed": given(*look_back(*evidence, part["carry"])),
            },
        )
