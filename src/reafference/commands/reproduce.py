from pathlib import Path

import reafference as rf
from reafference.commands.common import Figures, Out


def reproduce(out: Out = Path("results"), figures: Figures = None) -> None:
    """Run the two papers' experiments, and check their claims."""
    from reafference.papers.reproduction import verdict

    print(verdict(rf.reproduce(out, figures)))
    print(f"Report: {out / 'report.html'}\nClaims: {out / 'claims.csv'}")
