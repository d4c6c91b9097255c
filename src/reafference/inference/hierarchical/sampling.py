"""The chains run until they have converged, or have reached their limit."""

import time
from functools import partial

import numpy as np

from reafference.engine.protocol import Array
from reafference.inference.hierarchical.adaptation import Experience, Tuning, retuned
from reafference.inference.hierarchical.convergence import has_converged, least_effective
from reafference.inference.hierarchical.reported_draws import monitored, of_population
from reafference.inference.hierarchical.specification import Specification
from reafference.inference.hierarchical.stretches import Draws, Stretch, Target, Team, advance
from reafference.inference.parallel import Jobs, for_each
from reafference.progress import LOG

WARM_UP = 10, 15, 25, 50  # iterations in each stretch
GROWTH = 0.4  # each further stretch, as a share of the iterations so far
# For each effective draw that is asked for: a chain's most iterations, and the draws that it keeps.
PATIENCE, KEPT = 25, 1.25
JUDGED = 0.1  # the share of that limit after which chains that are too slow to meet it stop
FORGOTTEN = 0.2  # the share of a long run, at its start, that serves as further warm-up


class Sampler:
    def __init__(
        self,
        specification: Specification,
        target: Target,
        teams: list[Team],
        tuning: Tuning,
        jobs: Jobs,
    ) -> None:
        self._specification, self._target, self._jobs = specification, target, jobs
        self._teams, self._tuning = teams, tuning
        self._stretches: list[tuple[int, Stretch, Draws, Experience]] = []  # with where each began
        self._stage, self._seconds, self.iterations = 0, 0.0, 0

    def run(self) -> tuple[Draws, Array]:
        """The draws that are kept, and each person's mean gradient [entry, person]."""
        settings = self._specification.settings
        most, length = PATIENCE * settings.draws * settings.effort, settings.draws
        for warming in WARM_UP:
            self._advance(Stretch(warming, warming, True))
        while True:
            every = max(1, int((self.iterations + length) / (2 * KEPT * settings.draws)))
            self._advance(Stretch(length, every, False))
            draws = self._kept(int(KEPT * settings.draws))
            quantities = monitored(of_population(self._specification, draws.vectors))
            spent = self.iterations / most
            hopeless = spent >= JUDGED and least_effective(quantities) < spent * settings.draws
            if spent >= 1 or hopeless or has_converged(quantities, settings.draws):
                seen = Experience.pooled(own for *_, own in self._stretches)
                return draws, seen.scores / seen.points
            LOG.info(
                "%s: sampling on, after %d iterations",
                self._target.scoring.model.name,
                self.iterations,
            )
            length = min(int(GROWTH * self.iterations), most - self.iterations)

    def _advance(self, stretch: Stretch) -> None:
        self._stage += 1
        settings, began = self._specification.settings, time.perf_counter()
        tasks = [(team, (settings.seed, k, self._stage)) for k, team in enumerate(self._teams)]
        # The first stretch runs here and compiles the kernels, and the second shows the pace.
        pace = self._seconds * (self.iterations + settings.draws)
        work = partial(advance, self._target, self._tuning, stretch)
        found = for_each(work, tasks, self._jobs if pace else 1, keep=True, pace=pace)
        if self._stage == 2:
            self._seconds = (time.perf_counter() - began) / (len(tasks) * stretch.length)

        teams, draws, experiences = zip(*found, strict=True)
        self._teams, seen = [Team(*team) for team in teams], Experience.pooled(experiences)
        if not stretch.warming:
            joined = Draws(*map(np.concatenate, zip(*draws, strict=True)))
            self._stretches.append((self.iterations, stretch, joined, seen))
            self.iterations += stretch.length
            while self._stretches[1:] and self._stretches[1][0] <= FORGOTTEN * self.iterations:
                del self._stretches[0]
        remembered = Experience.pooled([own for *_, own in self._stretches] or [seen])
        self._tuning = retuned(self._tuning, self._target.hierarchy, seen, remembered)

    def _kept(self, count: int) -> Draws:
        """Up to so many draws of each chain, evenly spaced in time."""
        times = np.concatenate(
            [k + np.arange(0, s.length, s.every) for k, s, *_ in self._stretches]
        )
        wanted = np.linspace(times[0], times[-1], min(count, len(times)))
        chosen = np.searchsorted(times, wanted.round())
        series = zip(*(draws for _, _, draws, _ in self._stretches), strict=True)
        return Draws(*(np.concatenate(each, 1)[:, chosen] for each in series))
