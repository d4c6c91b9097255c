"""A page for each built-in model, from the model itself and its entry in entries.toml."""

import inspect
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import experiments
import pandas as pd
from matplotlib.figure import Figure, FigureBase

import reafference as rf
from reafference.engine.protocol import engine_for
from reafference.report.figures.panels import Panel, as_bytes, as_figure, legend
from reafference.report.text.description import limits
from reafference.spec.model import Model
from reafference.trials.columns import HOLDS

ENTRIES = tomllib.loads(Path(__file__).with_name("entries.toml").read_text(encoding="utf-8"))


def address(name: str, kind: str = "md") -> str:
    return f"models/{name}.{kind}"


def contents() -> str:
    """A table of the models of each kind of trial."""
    parts = []
    for kind, holds in HOLDS.items():
        models = {name: model for name, model in rf.MODELS.items() if model.table == kind}
        rows = ((f"[`{n}`]({address(n)})", m.summary, _entry(n)["use"]) for n, m in models.items())
        parts += [f"## For {holds}", _table(("Model", "What it is", "When to use it"), rows)]
    return "\n\n".join(parts)


def files() -> dict[str, str | bytes]:
    """Every page and figure, by its address in the site."""
    made: dict[str, str | bytes] = {}
    for name, model in rf.MODELS.items():
        made[address(name)] = "\n\n".join(_page(model, _entry(name)))
        made[address(name, "svg")] = as_bytes(_figure(signature(name)), "svg")
    return made


def _entry(name: str) -> dict[str, Any]:
    if name not in ENTRIES:
        raise LookupError(f"The gallery has no entry for {name}. Add one to manual/entries.toml.")
    return ENTRIES[name]


def signature(name: str) -> pd.DataFrame:
    """The curves of a model's figure."""
    entry = _entry(name)
    published = rf.preset(name, entry["preset"]) if "preset" in entry else {}
    return getattr(experiments, entry["experiment"])(name, published | entry.get("params", {}))


def _figure(curves: pd.DataFrame) -> Figure:
    def draw(figure: FigureBase) -> None:
        axes = figure.subplots()
        axes.plot(curves.index, curves.to_numpy(), label=list(curves))
        axes.set(title="Simulated", xlabel=curves.index.name, ylabel=curves.columns.name)
        axes.update_datalim([(curves.index[0], 0)])
        axes.autoscale_view()
        if curves.shape[1] > 1:
            legend(figure)

    return as_figure([Panel("", draw, height=3, width=6)])


def _page(model: Model, entry: dict[str, Any]) -> Iterator[str]:
    yield f"# {model.name}"
    yield model.summary
    yield f"**When to use it.** {entry['use']}"
    yield f"**Source.** {model.source[0].upper()}{model.source[1:]}."
    yield f"**Predicts.** {', '.join(f'`{name}`' for name in engine_for(model).responses)}."

    yield "## Signature"
    yield entry["signature"]
    yield f"![Simulated: {entry['signature']}]({model.name}.svg)"
    given = [f"the `{entry['preset']}` preset"] if "preset" in entry else []
    given += [f"`{name}` {value:g}" for name, value in entry.get("params", {}).items()]
    design = inspect.getdoc(getattr(experiments, entry["experiment"]))
    yield f"{design} Simulated with {', '.join(given)}."

    written = engine_for(model).equations({}, [])
    yield "## Equations"
    for passage in written.passages:
        yield passage.words
        if passage.rows:
            yield "$$\n\\begin{align*}\n" + " \\\\\n".join(passage.rows) + "\n\\end{align*}\n$$"
        if passage.declared:
            yield f"```text\n{passage.declared}\n```"
    symbols = {name: symbol and f"${symbol}$" for symbol, name, _ in written.glossary}
    others = [row for row in written.glossary if row[0] and row[1] not in model.parameters]
    if others:
        yield _table(("Symbol", "Meaning"), ((f"${sign}$", meaning) for sign, _, meaning in others))

    yield "## Parameters"
    presets = [preset.values for preset in model.presets.values()]
    rows = (
        (
            symbols.get(name, ""),
            f"`{name}`",
            parameter.meaning + limits(parameter),
            *(f"{values[name]:.4g}" if name in values else "" for values in presets),
        )
        for name, parameter in model.parameters.items()
    )
    yield _table(("Symbol", "Name", "Meaning", *(f"`{name}`" for name in model.presets)), rows)
    for name, preset in model.presets.items():
        step = f" One step is one {preset.time_unit}." if model.table == "reach" else ""
        yield f"**Preset `{name}`:** {preset.source}.{step}"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = header, ["---"] * len(header), *rows
    escaped = ([cell.replace("|", "&#124;") for cell in row] for row in lines)
    return "\n".join(f"| {' | '.join(row)} |" for row in escaped)
