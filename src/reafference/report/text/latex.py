"""A model's equations for a methods section."""

from collections.abc import Mapping, Sequence
from textwrap import fill

from reafference.engine.protocol import engine_for
from reafference.models.catalogue import get_model
from reafference.spec.model import Model
from reafference.spec.written_equations import Passage, escaped


def latex(
    model: str | Model,
    *,
    symbols: Mapping[str, str] | None = None,
    cases: str | Sequence[str] | None = None,
) -> str:
    r"""Write a model's equations and a table of their symbols, for a methods section.

    The equations are derived from the code that is computed. Any that cannot be are marked.

    Args:
        model: A model, or the name of a built-in one.
        symbols: A symbol to use for any name, as in {"retention": r"\alpha"}.
        cases: The kinds of event to keep, such as "rotated", "clamped", "none", "channel",
            "proprio_probe", "night" or "pause". By default, all.

    Returns:
        LaTeX that needs only amsmath.
    """
    model = get_model(model)
    chosen = [cases] if isinstance(cases, str) else cases or []
    written = engine_for(model).equations(symbols or {}, chosen)
    source = f" Source: {model.source.rstrip('.')}." if model.source else ""
    heading = rf"\paragraph{{The {escaped(model.name)} model.}} {escaped(model.summary + source)}"
    rows = (
        f"{symbol and f'${symbol}$'} & {name and _typed(name)} & {escaped(meaning)} \\\\"
        for symbol, name, meaning in written.glossary
    )
    table = [
        r"\begin{center}\small",
        r"\begin{tabular}{llp{0.45\linewidth}}",
        r"\hline Symbol & Name & Meaning \\ \hline",
        *rows,
        r"\hline \end{tabular}",
        r"\end{center}",
    ]
    return "\n\n".join([_wrapped(heading), *map(_passage, written.passages), "\n".join(table)])


def _wrapped(text: str) -> str:
    return fill(text, 100, break_long_words=False, break_on_hyphens=False)


def _typed(text: str) -> str:
    return rf"\texttt{{{escaped(text)}}}"


def _passage(passage: Passage) -> str:
    parts = [_wrapped(escaped(passage.words))]
    if passage.rows:
        parts += [
            r"{\allowdisplaybreaks\begin{align*}",
            " \\\\\n".join(passage.rows),
            r"\end{align*}}",
        ]
    if passage.declared:
        # Not verbatim, which a line of the text itself could end.
        lines = (_typed(line) for line in passage.declared.splitlines() if line.strip())
        parts += [r"\begin{flushleft}\small", " \\\\\n".join(lines), r"\end{flushleft}"]
    return "\n".join(parts)
