"""The engine of learners: their likelihood, simulation, predictions and hidden states."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property, partial
from numbers import Real

import numpy as np
from scipy.special import ndtr

from reafference.engine.compiler.fingerprints import fingerprint_of
from reafference.engine.compiler.graphs import ancestry
from reafference.engine.compiler.interpreter import Machine, Run
from reafference.engine.compiler.tracing import Traced
from reafference.engine.equations import derivation
from reafference.engine.equations.writer import Writer
from reafference.engine.gaussian_noise import refuse_lapses
from reafference.engine.protocol import Array, Bound, Columns, Engine, Moments
from reafference.engine.state_space import particle_filter
from reafference.engine.state_space.blocks import RESET, Blocks
from reafference.engine.state_space.e_step import CompleteData
from reafference.engine.state_space.programs import Programs
from reafference.engine.state_space.smoother import backward_pass, posterior_update
from reafference.engine.state_space.steady_state import keeps_steady_state
from reafference.errors import InputError, unknown
from reafference.spec.edit_detection import until_edited
from reafference.spec.localising import Localising
from reafference.spec.reach_events import tracks, with_modelled_feedback
from reafference.spec.sequential import Learner

Timeline = tuple[Array, Array, Array]  # each event's case and row, and each row's own event

FEW_STATES = 12
APPROXIMATELY = (
    "approximately, with a Kalman filter (Kalman 1960) that handled nonlinear updates by "
    "Gaussian-sum approximation or by linearisation"
)


class LearnerEngine(Engine):
    """A traced learner. Each of its machines is built when it is first needed."""

    model: Learner
    tolerances = 1e-6, 1e-4

    def __init__(self, learner: Learner, at_steady_state: bool = False) -> None:
        refuse_lapses(learner)
        self.model, self.traced = learner, Traced(learner, at_steady_state)
        self._keeps_steady_state = keeps_steady_state(self.traced)
        self.responses, self.exact = self.traced.responses, self.traced.exact
        self.traced.check_constants()
        self.blocks = Blocks(self.traced)
        self.programs = Programs(self.traced, self.blocks)
        self._machines: dict[str, tuple[set[int], Machine]] = {}

        # Which columns each case reads. The last row is RESET's.
        transitions = self.traced.transitions
        self.needs = np.zeros((len(transitions) + 1, len(self.traced.columns)), bool)
        for case, t in enumerate(transitions):
            used = set(ancestry([*t.results, *t.probabilities.values()]))
            self.needs[case] = [column in used for column in self.traced.columns.values()]

    @property
    def reads(self) -> Collection[str]:
        return self.traced.columns

    def check(self, columns: Columns) -> None:
        self.model.task.events(with_modelled_feedback(columns, self.reads))

    def pools_targets(self, columns: Columns) -> bool:
        return self.model.task.pools_targets(columns)

    def fingerprint(self) -> str:
        return super().fingerprint() + fingerprint_of(self.traced)

    def methods(self, exact: bool) -> str:
        starts = [self.traced.start[state] for state in self.traced.shown]
        zero = all(isinstance(start, Real) and start == 0 for start in starts)
        how = "exactly with a Kalman filter (Kalman 1960)" if exact else APPROXIMATELY
        return (
            f"was computed {how}, which integrated out the hidden states, the unobserved "
            f"sensations and any missing responses{'; every state started at zero' * zero}"
        )

    def write_equations(self, writer: Writer, cases: Sequence[str]) -> None:
        if isinstance(task := self.model.task, Localising):
            writer.refuse(cases)
            derived = derivation.of_rule(self.model, task.cues, task.integrate, task.change)
            writer.show("On a trial with every cue, each map changes at its cue by:", derived.cases)
            writer.quote("In full")
            return
        declared = self.model.declared
        assert isinstance(declared, Learner)
        writer.reaching(learner_engine(declared).traced, cases)
        if more := self.model.description.removeprefix(declared.description).strip():
            writer.quote("Those are the equations for one target. Across targets", more)

    def bind(self, columns: Columns, responses: Sequence[str], separate: bool) -> "BoundLearner":
        columns = with_modelled_feedback(columns, self.traced.columns)
        own = learner_engine(self.model.for_person(columns)) if self.model.for_person else self
        cases, rows = own.model.task.events(columns)
        if own._keeps_steady_state.any() and own._keeps_steady_state[cases].all():
            own = own._at_steady_state
        return BoundLearner(own, columns, responses, _timeline(cases, rows, columns, separate))

    @cached_property
    def _at_steady_state(self) -> "LearnerEngine":
        return LearnerEngine(self.model, at_steady_state=True)

    def load(self, program: str, blocks: Array, inputs: Array) -> Run:
        """Prepare one of `Programs` to run these blocks.

        A small model has all of its usual blocks built at once, so that its compiled code is the
        same for any data. A large one has only those that are used, since each takes a second.
        """
        small = len(self.traced.start) <= FEW_STATES
        built, machine = self._machines.get(program, (set(), None))
        used = np.flatnonzero(np.bincount(blocks)).tolist()
        if machine is None or not built.issuperset(used):
            built = built.union(used, self.blocks.usual if small else ())
            native = small and program in ("likelihood", "curve")
            machine = Machine(getattr(self.programs, program)(built), native)
            self._machines[program] = built, machine
        return machine.load(blocks, inputs)


learner_engine = until_edited(LearnerEngine)


class BoundLearner(Bound):
    """A learner and one person's events. `blocks` and `inputs` have a row for each of `cases`."""

    def __init__(
        self, engine: LearnerEngine, columns: Columns, responses: Sequence[str], timeline: Timeline
    ) -> None:
        self.engine, self.model, self._columns = engine, engine.model, columns
        self._task = engine.model.task
        self.cases, rows, self._event_of_row = timeline

        read, readable = len(engine.traced.columns), self._task.inputs(columns)
        self.inputs = np.full((len(rows), read + len(engine.responses)), np.nan)
        for k, name in enumerate(engine.traced.columns):
            self.inputs[:, k] = _column(readable, name, rows, engine.needs[self.cases, k])
        blocks = engine.blocks.first[self.cases]
        for k, name in enumerate(engine.responses):
            if name in responses and name in columns:
                values = columns[name][rows]
                bits = engine.blocks.bits[self.cases, k] * ~np.isnan(values)
                self.inputs[:, read + k] = np.where(bits, values, np.nan)
                blocks += bits
        self.blocks, self._mixing, self.exact = engine.blocks.route(blocks)
        self.observed = self.inputs[self._event_of_row, read:]
        self.constant = float(-np.log(2 * np.pi) / 2 * np.count_nonzero(~np.isnan(self.observed)))
        first_row = dict(zip(engine.traced.columns, self.inputs[0], strict=False))
        self._supply = partial(engine.traced.supply, first_row)
        self.costly = len(engine.traced.start) > FEW_STATES

    @property
    def state_names(self) -> list[tuple[str, float]]:
        return list(self.engine.traced.shown.values())

    @cached_property
    def scales(self) -> dict[str, float]:
        # Responses that are not scored must not sway the search.
        stimuli = {k: v for k, v in self._columns.items() if k not in self._task.responses}
        scored = dict(zip(self.engine.responses, self.observed.T, strict=True))
        return self._task.scales(stimuli | scored)

    @cached_property
    def _likelihood(self) -> Run:
        return self.engine.load("likelihood", self._mixing, self.inputs)

    @cached_property
    def _curve(self) -> Run:
        return self.engine.load("curve", self.engine.blocks.first[self.cases], self.inputs)

    @cached_property
    def _prediction(self) -> Run:
        return self.engine.load("prediction", self.blocks, self.inputs)

    @cached_property
    def _smoothing_terms(self) -> Run:
        return self.engine.load("smoothing_terms", self.blocks, self.inputs)

    def loglik(self, parameters: Array) -> Array:
        return self._likelihood.log_density(self._supply(parameters), self.constant)

    def curve(self, parameters: Array) -> Array:
        return self._curve.outputs(self._supply(parameters))[self._event_of_row]

    def simulate(self, parameters: Array, random: np.random.Generator) -> Array:
        normal, uniform = len(self.engine.traced.draws), len(self.engine.programs.uniforms)
        draws = random.standard_normal((len(parameters), len(self.cases), normal + uniform))
        draws[..., normal:] = ndtr(draws[..., normal:])
        run = self.engine.load("simulation", self.engine.blocks.first[self.cases], self.inputs)
        return run.outputs(self._supply(parameters), draws)[self._event_of_row]

    def predict(self, parameters: Array) -> Array:
        return self._one_step_ahead(parameters)[0]

    def predict_states(self, parameters: Array) -> Array:
        return self._one_step_ahead(parameters)[1]

    def _one_step_ahead(self, parameters: Array) -> tuple[Array, Array]:
        """The responses and the states, given earlier rows: [mean or variance, row, item, set]."""
        out = self._prediction.outputs(self._supply(parameters))[self._event_of_row]
        moments, split = np.array([out[:, 0::2], out[:, 1::2]]), len(self.engine.responses)
        return moments[:, :, :split], moments[:, :, split:]

    def filtered(self, parameters: Array) -> dict[str, Array]:
        """The parts of `Filtered` for each event, with the incoming mean and covariance."""
        out = self._smoothing_terms.outputs(self._supply(parameters[None]))[..., 0]
        return {name: out.take(place, 1) for name, place in self.engine.programs.places.items()}

    def states(self, parameters: Array, given: str) -> Moments:
        """For one parameter set. Only "smoothed" states need the smoother's backward pass."""
        if given == "predicted":
            mean, variance = self.predict_states(parameters[None])[..., 0]
            return Moments(mean, variance.clip(0))
        part, traced = self.filtered(parameters), self.engine.traced
        evidence = part["score"], part["information"]
        if given == "smoothed":
            evidence = backward_pass(*evidence, part["jacobian"])
        shift, covariance = posterior_update(part["covariance"], *evidence)

        uncertain = set(traced.noisy)
        noisy = np.array([variable in uncertain for variable in traced.shown], bool)
        shown = np.array([variable in traced.shown for variable in traced.noisy], bool)
        mean, variance = part["mean"], np.zeros_like(part["mean"])
        mean[:, noisy] += shift[:, shown]
        variance[:, noisy] = np.diagonal(covariance, axis1=1, axis2=2)[:, shown].clip(0)
        return Moments(mean[self._event_of_row], variance[self._event_of_row])

    def particle_loglik(
        self, parameters: Array, particles: int, random: np.random.Generator
    ) -> tuple[float, float]:
        program = self.engine.programs.particles(frozenset(self.blocks.tolist()))
        events, given = (self.blocks, self.inputs), self._supply(parameters[None])[0]
        return particle_filter.estimate(program, *events, given, self.constant, particles, random)

    @cached_property
    def _complete_data(self) -> CompleteData:
        return CompleteData(self.engine.traced, self.cases, self.inputs)

    def e_step(self, parameters: Array) -> Callable[[Array], Array]:
        return self._complete_data.expected(parameters, self.filtered(parameters))


def _timeline(cases: Array, rows: Array, columns: Columns, separate: bool) -> Timeline:
    """The events in the order that they are run. Separate targets run in turn."""
    own = np.append(rows[:-1] != rows[1:], True)  # a gap shares its row with the event after it
    runs = tracks(columns, rows, cases) if separate else [slice(None)]

    def in_turn(at_start: object, values: Array) -> Array:
        return np.concatenate([part for run in runs for part in ([at_start], values[run])])

    cases, rows, own = in_turn(RESET, cases), in_turn(0, rows), in_turn(False, own)
    event_of_row = np.empty(len(columns["trial"]), int)
    event_of_row[rows[own]] = np.flatnonzero(own)
    return cases, rows, event_of_row


def _column(columns: Columns, name: str, rows: Array, needed: Array) -> Array:
    if name not in columns:
        raise InputError(
            unknown("numeric column in the model's step", name, [*columns, "seen", "clamped"])
            + " For where the movement went, write hand, cursor = trial.reach(command)."
        )
    values = columns[name][rows]
    if (empty := needed & np.isnan(values)).any():
        trial = columns["trial"][rows[empty.argmax()]]
        raise InputError(f"trial {trial}, column {name!r}: the model needs it. Fill the cell.")
    return values
