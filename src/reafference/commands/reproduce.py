from pathlib import Path

import reafference as rf
from reafference.commands.common import Figures, Out


def reproduce(out: Out = Path("results"), figures: Figures = None) -> None:
    """Simulate the experiments of the two source papers, and check their claims."""
    from reafference.papers.reproduction import verdict

    print(verdict(rf.reproduce(out, figures)))
    print(f"Report: {out / 'report.html'}\nClaims: {out / 'claims.csv'}")
