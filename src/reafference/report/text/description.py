"""The models, in plain text."""

from textwrap import fill, indent

from reafference.engine.protocol import engine_for
from reafference.models.catalogue import MODELS, get_model
from reafference.spec.model import Model
from reafference.spec.parameters import Parameter
from reafference.trials.columns import HOLDS, with_role


def describe_model(model: str | Model | None = None) -> str:
    """Describe a model in plain text, as `reafference models` does.

    Args:
        model: A model, or the name of a built-in one. By default, every built-in model gets a line.

    Returns:
        Text with the model's equations, source, responses, parameters and presets.
    """
    if model is None:
        kinds = {
            holds: {name: one.summary for name, one in MODELS.items() if one.table == kind}
            for kind, holds in HOLDS.items()
        }
        lines = "\n\n".join(f"For {k}\n{indent(_columns(v), '    ')}" for k, v in kinds.items())
        return f"{lines}\n\nFor equations, parameters and presets: reafference models NAME"
    model = get_model(model)
    meanings = {name: p.meaning + limits(p) for name, p in model.parameters.items()}
    parts = [
        fill(f"{model.name}: {model.summary}", 100),
        indent(model.equations, "    "),
        fill(f"Source: {model.source}", 100),
        "The cues, and their levels of reliability, come from your table."
        * bool(with_role("cue", model.columns)),
        f"Predicts: {', '.join(engine_for(model).responses)}",
        "Parameters (one that the trials cannot inform need not be given)\n"
        + indent(_columns(meanings), "    "),
    ]
    for name, preset in model.presets.items():
        values = ", ".join(f"{key}={value:.4g}" for key, value in preset.values.items())
        step = f" One step is one {preset.time_unit}." if model.sequential else ""
        heading = fill(f"Preset {name}: {preset.source}.{step}", 100)
        parts.append(f"{heading}\n{indent(fill(values, 96), '    ')}")
    return "\n\n".join(filter(None, parts))


def limits(parameter: Parameter) -> str:
    notes = [] if parameter.unit else ["{:g} to {:g}".format(*parameter.bounds)]
    notes += [f"at most {parameter.at_most}"] if parameter.at_most else []
    if parameter.default is not None:
        notes.append(f"{'held at' if parameter.held else 'default'} {parameter.default}")
    return f" ({'; '.join(notes)})" if notes else ""


def _columns(rows: dict[str, str]) -> str:
    width = max(map(len, rows)) + 2
    return "\n".join(
        fill(text, 96, initial_indent=name.ljust(width), subsequent_indent=" " * width)
        for name, text in rows.items()
    )
