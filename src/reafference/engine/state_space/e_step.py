"""The E-step of expectation-maximisation (EM): the expected complete-data log-likelihood.

The complete data are the responses and the hidden states together.

On each noisy event a linear learner says  out = M(parameters) known + G(parameters) draws,  where
`out` is the responses and the next state, and `known` is the state, the columns and 1. M and G come
from the traced step. A night or a pause has no noise, so it is folded into the event after it.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from reafference.engine.compiler.graphs import Linearised, is_affine
from reafference.engine.compiler.interpreter import Machine
from reafference.engine.compiler.program import Program
from reafference.engine.compiler.symbols import Symbol
from reafference.engine.compiler.tracing import Traced
from reafference.engine.protocol import UNSUITED_TO_EM, Array
from reafference.engine.state_space.blocks import RESET
from reafference.engine.state_space.smoother import backward_pass
from reafference.errors import InputError


@lru_cache(maxsize=8)
def _coefficients(traced: Traced) -> Callable[[Array], list[Array]]:
    """From parameters, each case's [M G] as [set, out, known and draws]."""
    states, matrices = list(traced.start), []
    for t in traced.transitions:
        outs = [*t.responses.values(), *(t.changes.get(state, state) for state in states)]
        known = [*states, *traced.columns.values()]
        if not is_affine(outs, known + t.draws) or t.choices or len(t.draws) not in (0, len(outs)):
            raise InputError(UNSUITED_TO_EM)
        line = Linearised(outs, dict.fromkeys(known + t.draws, 0.0))
        derivatives = line.times(np.eye(len(known + t.draws)))
        matrices.append(np.insert(derivatives, len(known), line.values, axis=1))
    if len(traced.noisy) < len(states) or any(isinstance(s, Symbol) for s in traced.start.values()):
        raise InputError(UNSUITED_TO_EM)

    block = {Symbol("coefficient"): value for matrix in matrices for value in matrix.flat}
    program = Program([block], list(traced.parameters.values()), [], outputs=list(block))
    run = Machine(program, native=False).load(np.zeros(1, int), np.zeros((1, 1)))
    ends = np.cumsum([matrix.size for matrix in matrices])

    def evaluate(parameters: Array) -> list[Array]:
        flat = run.outputs(parameters)[0].T
        return [
            flat[:, end - m.size : end].reshape(-1, *m.shape)
            for m, end in zip(matrices, ends, strict=True)
        ]

    return evaluate


class CompleteData:
    """One person's noisy events, grouped into kinds that share M and G."""

    def __init__(self, traced: Traced, cases: Array, inputs: Array) -> None:
        self._traced, self._inputs, self._matrices = traced, inputs, _coefficients(traced)
        self._n = len(self._traced.noisy)

        kinds: dict[tuple[int, ...], list[tuple[int, int]]] = {}
        gaps: list[int] = []
        for event, case in enumerate(cases.tolist()):
            transition = self._traced.transitions[case]
            if case == RESET or transition.draws:
                if case != RESET:
                    kinds.setdefault((*cases[gaps], case), []).append(([*gaps, event][0], event))
                gaps = []
            elif transition.changes:
                gaps.append(event)
        # For each kind: the events that its states enter, and those of its responses.
        self._kinds = {kind: np.transpose(events) for kind, events in kinds.items()}

    def _model(self, matrices: list[Array], kind: tuple[int, ...]) -> tuple[Array, Array]:
        """M and G, with the kind's gaps folded in."""
        n, whole = self._n, matrices[kind[-1]]
        M, G = whole[..., : -whole.shape[1]].copy(), whole[..., -whole.shape[1] :]
        for gap in reversed(kind[:-1]):
            M[..., :n] = M[..., :n] @ matrices[gap][..., :n]
        return M, G

    def expected(self, current: Array, part: dict[str, Array]) -> Callable[[Array], Array]:
        """Q(parameters | current), less a constant, from the filter's output at `current`."""
        matrices = self._matrices(current[None])
        later = backward_pass(part["score"], part["information"], part["jacobian"])
        later_of = [np.concatenate([v[1:], 0 * v[:1]]) for v in later]
        moments = {
            kind: self._second_moments(kind, matrices, part, *later_of) for kind in self._kinds
        }

        def Q(parameters: Array) -> Array:
            matrices, total = self._matrices(parameters), np.zeros(len(parameters))
            for kind, second in moments.items():
                M, G = self._model(matrices, kind)
                size = np.abs(np.linalg.det(G))
                eye = np.broadcast_to(np.eye(G.shape[1]), G.shape)
                draws = np.linalg.solve(np.where(size[:, None, None], G, eye), np.dstack([-M, eye]))
                cost = ((draws @ second) * draws).sum((1, 2)) / 2
                count = self._kinds[kind].shape[1]
                total -= np.where(size, cost + count * np.log(size + 1e-300), np.inf)
            return total

        return Q

    def _second_moments(
        self,
        kind: tuple[int, ...],
        matrices: list[Array],
        part: dict[str, Array],
        score: Array,
        information: Array,
    ) -> Array:
        """The sum over this kind's events of E[v v'] given all responses, for v = (known, out)."""
        (entering, events), n, traced = self._kinds[kind], self._n, self._traced
        M, G = (matrix[0] for matrix in self._model(matrices, kind))
        read, inputs = len(traced.columns), self._inputs[events]
        known = np.column_stack(
            [part["mean"][entering], np.nan_to_num(inputs[:, :read]), np.ones(len(events))]
        )
        lift = np.vstack([np.eye(M.shape[1]), M])
        noise = np.vstack([np.zeros_like(M.T), G])
        covariance, outs = part["covariance"][entering], slice(M.shape[1], None)
        # Only the sum of v's covariances is needed, and each event's covariance of v with `out`.
        total = lift[:, :n] @ covariance.sum(0) @ lift[:, :n].T + len(events) * noise @ noise.T
        mean = lift @ known.T  # [v, event]
        cross = np.tensordot(np.einsum("vi,oj->voij", lift[:, :n], M[:, :n]), covariance.T)
        cross += (noise @ G.T)[..., None]  # [v, out, event]

        # Condition on the event's own responses, where recorded, and then on all later ones.
        for slot, name in enumerate(traced.transitions[kind[-1]].responses):
            value, link = inputs[:, read + traced.responses.index(name)], cross[:, slot]
            gain = link / link[outs][slot] * ~np.isnan(value)
            mean = mean + gain * np.nan_to_num(value - mean[outs][slot])
            total, cross = total - gain @ link.T, cross - gain[:, None] * link[outs]
        link = cross[:, -n:]
        mean = mean + np.einsum("vie,ie->ve", link, score[events].T.copy())
        gain = np.einsum("vie,ije->vje", link, information[events].T.copy())
        return mean @ mean.T + total - np.tensordot(gain, link, ((1, 2), (1, 2)))
