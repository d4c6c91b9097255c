"""What is wrong with a person's fit. That is a record, and its sentence is made from it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

Outcome = Literal["fitted", "empty", "too_few", "constant", "noiseless", "failed"]

# The values of a `status` column in a table of intervals, means or contrasts.
OK, FRAGILE, AT_BOUND = "ok", "fragile", "at bound"
NOT_IDENTIFIED, NOT_CONVERGED = "not identified", "not converged"

WORDS = {
    "empty": "no responses",
    "too_few": "too few responses",
    "constant": "constant responses",
    "noiseless": "noiseless responses",
    "failed": "failed",
    "not_converged": NOT_CONVERGED,
    "no_better_than_mean": "no better than the mean",
    "not_identified": NOT_IDENTIFIED,
    "scale_not_identified": "common scale not identified",
    "at_bound": AT_BOUND,
    "implausible": "implausible",
}
OF_THE_FIT = "not_converged", "no_better_than_mean"
OF_PARAMETERS = "not_identified", "scale_not_identified", "at_bound", "implausible"


@dataclass(frozen=True)
class Status:
    """Only a person whose `outcome` is "fitted" has other troubles. A failure has a `reason`."""

    outcome: Outcome = "fitted"
    reason: str = ""
    not_converged: bool = False
    no_better_than_mean: bool = False
    not_identified: tuple[str, ...] = ()
    scale_not_identified: tuple[str, ...] = ()
    at_bound: tuple[str, ...] = ()
    implausible: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for trouble in OF_PARAMETERS:  # JSON gives lists
            object.__setattr__(self, trouble, tuple(getattr(self, trouble)))

    @classmethod
    def of_error(cls, error: Exception) -> "Status":
        reason = " ".join(str(error).replace(";", ",").split())
        return cls("failed", f"{type(error).__name__} ({reason[:200]})")

    @property
    def ok(self) -> bool:
        return self == Status()

    @property
    def undetermined(self) -> tuple[str, ...]:
        """The parameters that these trials do not identify, alone or in their common scale."""
        return self.not_identified + self.scale_not_identified

    @property
    def flagged(self) -> tuple[str, ...]:
        """The parameters that have any trouble."""
        return self.undetermined + self.at_bound + self.implausible

    def amended(
        self, converged: bool, not_identified: Iterable[str], at_bound: Iterable[str]
    ) -> "Status":
        """With the troubles of a joint fit added. Someone who was not fitted stays as they are."""
        if self.outcome != "fitted":
            return self
        return replace(
            self,
            not_converged=self.not_converged or not converged,
            not_identified=(*self.not_identified, *not_identified),
            at_bound=(*self.at_bound, *at_bound),
        )

    @property
    def troubles(self) -> list[str]:
        """Each in words."""
        if self.outcome != "fitted":
            return [WORDS[self.outcome] + f": {self.reason}" * bool(self.reason)]
        named = {trouble: getattr(self, trouble) for trouble in OF_PARAMETERS}
        said = [WORDS[trouble] for trouble in OF_THE_FIT if getattr(self, trouble)]
        return said + [f"{WORDS[k]}: {', '.join(names)}" for k, names in named.items() if names]

    def __str__(self) -> str:
        return "; ".join(self.troubles) or OK
