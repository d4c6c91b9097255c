"""Figures as sets of small panels, which a page can reflow and a file can hold as a grid."""

import io
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase

INK, GREY, FAINT, ALERT = "#22262b", "#8a9099", "#e0e3e7", "#c0262d"
# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a5195", "#999933")

# Sizes are in inches on a screen. In print a COLUMN is 88 mm and a PAGE 175 mm, with 7-point text.
COLUMN, PAGE, PRINTED = 4.8, 9.6, 0.718

TICKS = {"size": 2.5, "width": 0.6, "pad": 2}
STYLE: Any = {
    "font.size": 7,
    "axes.titlesize": 8,
    "axes.linewidth": 0.6,
    "axes.labelpad": 2.5,
    "lines.markersize": 4,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "legend.fontsize": 6.5,
    "lines.linewidth": 1.0,
    **{f"{axis}tick.major.{key}": size for axis in "xy" for key, size in TICKS.items()},
    "text.parse_math": False,  # a subject may be called $x_
    "svg.fonttype": "none",
    "svg.hashsalt": "reafference",
    "pdf.fonttype": 42,
}
MOST_LABELS = 48


@dataclass(frozen=True)
class Panel:
    """`draw` fills a figure, or a part of one. `label` describes it to a screen reader."""

    label: str
    draw: Callable[[FigureBase], None]
    height: float = 2.7
    width: float = COLUMN


@dataclass(frozen=True)
class Section:
    """One figure of the report. It may not lead it if it has little to show."""

    title: str
    caption: str
    panels: Sequence[Panel]
    may_lead: bool = True


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        # Text is stored as text, so the reader's own fonts can show any script.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def inches(figure: Any) -> float:
    """The printed width of a figure, or of a part of one."""
    return figure.bbox.width / figure.dpi


def legend(figure: Any, title: str | None = None) -> None:
    """A legend beneath the panel, in as many columns as its labels leave room for."""
    handles, labels = (items[:MOST_LABELS] for items in figure.axes[0].get_legend_handles_labels())
    room = int(22 * inches(figure))  # in characters
    columns = max(1, room // (max(map(len, labels), default=0) + 6))
    if labels:
        compact = {"ncols": columns, "handlelength": 1, "columnspacing": 0.9, "title": title}
        figure.legend(handles, labels, loc="outside lower center", **compact)


def band(axes: Axes, x: Any, centre: Any, margin: Any, colour: Any, alpha: float = 0.22) -> None:
    axes.fill_between(x, centre - margin, centre + margin, color=colour, alpha=alpha, linewidth=0)


def as_figure(panels: Sequence[Panel]) -> Figure:
    """The panels in a grid, as many abreast as a journal's page has room for."""
    columns = min(len(panels), round(PAGE / panels[0].width))
    rows = math.ceil(len(panels) / columns)
    width = min(panels[0].width * columns, PAGE)
    size = PRINTED * width, PRINTED * max(panel.height for panel in panels) * rows
    with styled():
        figure = Figure(size, layout="constrained")
        places = figure.subfigures(rows, columns, squeeze=False).flat if panels[1:] else [figure]
        for panel, place in zip(panels, places, strict=False):
            panel.draw(place)
    return figure


def as_bytes(figure: Figure, kind: str) -> bytes:
    """The figure as an "svg" or "pdf" file, undated so that equal results give equal files."""
    file = io.BytesIO()
    with styled():
        undated = {"Date": None} if kind == "svg" else {"CreationDate": None}
        if layout := figure.get_layout_engine():  # left in place, it would have all drawn twice
            layout.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(file, format=kind, dpi=300, metadata=undated)
    return file.getvalue()
