"""What the measures show, in the sentences of a results section. Overall tests come first."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reafference.measures.positions import response_of
from reafference.measures.study_measures import SENSITIVITY, Measures
from reafference.report.measured_study import MeasuredStudy
from reafference.report.text.wording import (
    axis_label,
    axis_name,
    listed,
    named_level,
    short_unit,
    spoken_measure,
)
from reafference.spec.parameters import stem_of

LEVEL = 0.05
MOST_LISTED, MOST_MEANS, MOST_CLUSTERS = 8, 4, 3  # in a sentence; the tables have the rest
BETWEEN = " between the groups"
SYMBOLS = {"partial eta squared": "partial η²"}


def number(value: float) -> str:
    return (f"{value:.3g}" if abs(value) < 1000 else f"{value:,.0f}").replace("-", "−")


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.{3 if p < 0.1 else 2}f}"


def statistic(test: Any) -> str:
    """As in "F(2, 27) = 9.85", from a row of `rf.measure_tests`."""
    freedom = ", ".join(f"{round(df, 1):g}" for df in (test.df1, test.df2) if not np.isnan(df))
    return f"{test.test[-1]}({freedom}) = {test.statistic:.2f}".replace("-", "−")


def effect_size(test: Any) -> str:
    size = f"{test.size:.2f} [{test.size_low:.2f}, {test.size_high:.2f}]".replace("-", "−")
    return f"{SYMBOLS.get(test.size_name, test.size_name)} = {size}"


def _result(test: Any) -> str:
    return f"{statistic(test)}, {p_value(test.p)}, {effect_size(test)}"


def _estimate(test: Any, unit: str) -> str:
    """With as many decimals as give its interval's half-width two digits."""
    half = (test.high - test.low) / 2
    decimals = int(np.clip(1 - np.floor(np.log10(half)), 0, 8)) if half > 0 else 2
    value, low, high = (
        f"{x:.{decimals}f}".replace("-", "−") for x in (test.estimate, test.low, test.high)
    )
    return f"{value}{unit} [{low}, {high}]"


def definitions(measures: Measures) -> dict[str, str]:
    """Each measure in words."""
    windows, found = measures.windows, {}
    for name, averages in measures.averages.items():
        response = response_of(averages.series).replace("_", " ")
        if name in windows.settings:
            found[name] = f"the mean {response} over {windows.described(windows.settings[name])}"
        else:
            found[name] = (
                f"the share of a single {name[len(SENSITIVITY) + 1 : -1].replace('_', ' ')} that "
                f"the next {response} opposes: the slope of its change on that perturbation's size"
            )
    return found


class Finding(NamedTuple):
    """Of one measure: a short `claim`, and the `paragraph` that supports it."""

    measure: str
    claim: str
    paragraph: str


def findings_of(measures: Measures) -> list[Finding]:
    return [
        _Sentences(measures, str(stem), own).finding()
        for stem, own in measures.tests.groupby("measure", sort=False)
    ]


def headline(measures: Measures) -> str:
    """Up to two claims. Changes within people come first, as a design is built for them."""
    settings = measures.windows.settings
    plain = {name for name in settings if name == stem_of(name) and not settings[name].baseline}
    found = sorted(findings_of(measures), key=lambda finding: finding.measure in plain)
    if not found:
        return ""
    first = [one.claim for one in found if (one.measure in plain) == (found[0].measure in plain)]
    first = [claim for claim in first if claim][:2]
    for verb in " differed", " did not differ reliably":
        if len(first) > 1 and all(claim.endswith(verb + BETWEEN) for claim in first):
            first = [listed(claim.removesuffix(verb + BETWEEN) for claim in first) + verb + BETWEEN]
    if all(claim.endswith(BETWEEN) for claim in first):  # said once
        first[1:] = [claim.removesuffix(BETWEEN) for claim in first[1:]]
    return capitalised("; ".join(first))


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


class _Sentences:
    def __init__(self, measures: Measures, stem: str, tests: pd.DataFrame) -> None:
        self._measures, self._stem, self._tests = measures, stem, tests
        self._names = [name for name in measures.averages if stem_of(name) == stem]
        self._by, self._spoken = ":".join(measures.positions.by), spoken_measure(stem)
        series, trials = measures.averages[self._names[0]].series, measures.positions.table
        unitless = stem == SENSITIVITY or "(" not in axis_label(series, trials)
        unit = short_unit(trials)
        self._unit = "" if unitless else unit if unit == "°" else f" {unit}"

    def _rows(self, kind: str, effect: str | None = None) -> list[Any]:
        tests = self._tests[self._tests["kind"] == kind]
        return list((tests if effect is None else tests[tests["effect"] == effect]).itertuples())

    def _in(self, groups: Iterable[str]) -> str:
        names = [named_level(self._by, group) for group in groups if group]
        return f" in {listed(names)}" if names else ""

    def finding(self) -> Finding:
        said = [
            *map(self._overall, self._overall_tests()),
            *self._cells(),
            *map(self._trend, self._rows("trend")),
        ]
        return Finding(self._stem, self._claim(), " ".join(map(capitalised, said)))

    def _overall_tests(self) -> list[Any]:
        """Interactions first, since they qualify the rest."""
        return sorted(self._rows("overall"), key=lambda test: -test.effect.count(" × "))

    def _among(self, effect: str) -> str:
        if effect in ("group", self._by) or effect in self._measures.positions.by:
            return "between the groups" if effect == "group" else f"by {effect}"
        return f"between {listed(effect.replace('_', ' ').split('/'))}"

    def _overall(self, test: Any) -> str:
        if test.effect == "mean":
            return f"{self._spoken} was {_estimate(test, self._unit)} ({_result(test)})."
        differed = "differed" if test.p < LEVEL else "did not differ reliably"
        first, *others = test.effect.split(" × ")
        if others:
            how = " and ".join(map(self._among, others))
            return (
                f"the difference in {self._spoken} {how} {differed} {self._among(first)} "
                f"(interaction: {_result(test)})."
            )
        return f"{self._spoken} {differed} {self._among(first)} ({_result(test)})."

    def _cells(self) -> Iterator[str]:
        """What lies behind the overall tests: each change within people, or each group's mean."""
        changes, means = self._rows("pair", "within"), self._rows("mean")
        if self._stem != SENSITIVITY and 0 < len(changes) <= MOST_LISTED:
            for (level, versus), tests in groupby(
                sorted(changes, key=attrgetter("level", "versus")), attrgetter("level", "versus")
            ):
                each = [
                    f"{_estimate(t, self._unit)}{self._in([t.within])} ({_result(t)})"
                    for t in tests
                ]
                yield f"from {versus} to {level} it changed by {listed(each)}."
        elif 0 < len(means) <= MOST_MEANS:
            tested = self._stem == SENSITIVITY or self._is_a_change()
            each = [
                _estimate(t, self._unit)
                + f" for {spoken_measure(t.level)}" * bool(t.level)
                + self._in([t.within])
                + f" ({_result(t)})" * tested
                for t in means
            ]
            yield f"it was {listed(each)}."

    def _is_a_change(self) -> bool:
        window = self._measures.windows.settings.get(self._names[0])
        return bool(window and window.baseline)

    def _trend(self, test: Any) -> str:
        moved = (
            "had no reliable linear trend"
            if test.p >= LEVEL
            else "rose"
            if test.estimate > 0
            else "fell"
        )
        which = f"at {test.level}, it" if test.level else "it"
        return f"{which} {moved} with {test.effect} (slope {_estimate(test, '')}, {_result(test)})."

    def _claim(self) -> str:
        overall, changes, means = (
            self._overall_tests(),
            self._rows("pair", "within"),
            self._rows("mean"),
        )
        if self._stem == SENSITIVITY:
            tests = means or overall
            levels = {t.level or self._names[0][len(SENSITIVITY) + 1 : -1]: False for t in tests}
            for t in tests:
                levels[t.level or next(iter(levels))] |= t.p_holm < LEVEL
            learned, rest = (
                [k.replace("_", " ") for k in levels if levels[k] == own] for own in (True, False)
            )
            if not learned:
                return f"people did not reliably adapt to a single {listed(rest)}"
            return f"people adapted to a single {listed(learned)}" + (
                f", but not reliably to a {listed(rest)}" if rest else ""
            )
        if len(self._names) == 2 and changes:
            # Without a reliable overall test, a single group's change is not a finding.
            reliable = any(t.p < LEVEL for t in overall if "/" in t.effect)
            return self._signs(
                changes,
                ("rose", "fell", "did not change reliably"),
                f" from {changes[0].versus} to {changes[0].level}",
                reliable,
            )
        if len(self._names) == 1 and self._is_a_change() and (means or overall):
            return self._signs(
                means or overall,
                ("was above zero", "was below zero", "was not reliably different from zero"),
                "",
                True,
            )
        if not overall:
            return ""
        if overall[0].effect == "mean":
            return f"{self._spoken} was {number(overall[0].estimate)}{self._unit}"
        test = next((test for test in overall if test.p < LEVEL), overall[-1])
        among = " and ".join(map(self._among, test.effect.split(" × ")))
        return (
            f"{self._spoken} {'differed' if test.p < LEVEL else 'did not differ reliably'} {among}"
        )

    def _signs(
        self, tests: list[Any], verbs: tuple[str, str, str], how: str, reliable: bool
    ) -> str:
        up, down = (
            [t.within for t in tests if reliable and t.p_holm < LEVEL and sign * t.estimate > 0]
            for sign in (1, -1)
        )
        rest = [t.within for t in tests if t.within not in (*up, *down)]
        if len(rest) == len(tests) or len(tests) > MOST_LISTED:
            moved = [
                f"{verb}{how} in {len(own)} of {len(tests)} groups"
                for verb, own in zip(verbs, (up, down), strict=False)
                if own
            ]
            return f"{self._spoken} {listed(moved or [verbs[2] + how])}"
        every = len(tests) > 1 and len(tests) in (len(up), len(down))
        moved = [
            f"{verb}{how}{' in every group' if every else self._in(own)}"
            for verb, own in zip(verbs, (up, down), strict=False)
            if own
        ]
        return f"{self._spoken} {listed(moved)}" + f", but not reliably{self._in(rest)}" * bool(
            rest
        )


def about_clusters(measures: Measures) -> list[str]:
    """For each response, where the groups' curves differ."""
    if measures.positions.groups.nunique() < 2:
        return []
    said, step = [], measures.axis.step
    for series in measures.curves:
        own = measures.clusters[measures.clusters["response"] == series]
        own = own[own["p"] < LEVEL]
        spans = [
            f"{np.floor(row.first):g} to {np.ceil(row.last):g} ({p_value(row.p)})"
            for row in own.nlargest(MOST_CLUSTERS, "mass").sort_values("first").itertuples()
        ]
        among = f"in {len(own)} stretches, most of all " * (len(own) > MOST_CLUSTERS)
        where = (
            f"differed {among}over {step}s {listed(spans)}"
            if spans
            else "did not differ reliably anywhere"
        )
        said.append(f"By a cluster permutation test, the groups' {axis_name(series)} {where}.")
    return said if len(measures.positions.subjects) > measures.positions.groups.nunique() else []


def in_plain_text(study: MeasuredStudy) -> list[str]:
    """For a terminal: any windows that were chosen by rule, and then every finding."""
    measures, said = study.measures, []
    if measures.by_rule and measures.windows.settings:
        each = "; ".join(f"{name} is {words}" for name, words in definitions(measures).items())
        said.append(f"Windows were chosen by rule: {each}.")
    return [*said, *(one.paragraph for one in findings_of(measures)), *about_clusters(study.drawn)]
