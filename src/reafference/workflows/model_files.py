"""A model from a user's file. Only a caller's own argument leads here, never a file's contents."""

import os
import runpy
import traceback
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from reafference.errors import InputError, unknown
from reafference.files import PathLike
from reafference.models.catalogue import MODELS
from reafference.spec.model import Model
from reafference.workflows.sibling_imports import Siblings


def load_model(source: PathLike) -> Model:
    """Run a Python file, and return a model that it declares.

    The file, and any module that it imports from its own folder, is read afresh on every call. Load
    only code that you trust.

    Args:
        source: The file and the model, as in "my_model.py:name". The name is the function's or the
            model's, and a file with one model needs none.

    Returns:
        The model. If it has a built-in's name, the file's name is added, so that results tell the
        two apart.
    """
    file, _, name = os.fspath(source).rpartition(":")
    if not file.lower().endswith(".py"):  # there is no name, and any colon is a drive's
        file, name = os.fspath(source), ""
    path = Path(file).expanduser()
    if path.suffix.lower() != ".py":
        raise InputError(f"{source} is not a Python file. Give one as in my_model.py:name.")
    if not path.is_file():
        raise InputError(f"There is no file {path}. Give its path from {Path.cwd()}.")

    model = _pick(_run(path), name, path)
    if MODELS.get(model.name, model) != model:
        return replace(model, name=f"{model.name} ({path.name})")
    return model


def _run(path: Path) -> Mapping[str, object]:
    """The file's variables. No module keeps them, so they reach worker processes by value."""
    script = path.resolve()
    with Siblings(script.parent) as siblings:
        try:
            return runpy.run_path(str(script), run_name=f"<{path.stem}>")
        except (Exception, SystemExit) as error:
            raise InputError(_located(error, [str(script), *siblings.files])) from error


def _located(error: BaseException, files: list[str]) -> str:
    """The error, at the last line that it passed in the user's own `files`."""
    frames = traceback.extract_tb(error.__traceback__)
    places = [(frame.filename, frame.lineno, frame.line) for frame in frames]
    what = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError):
        places.append((error.filename or "", error.lineno, error.text))
        what = f"{type(error).__name__}: {error.msg}"
    elif isinstance(error, SystemExit):
        what = 'the file exits. Put its script under if __name__ == "__main__":'
    for file, number, line in reversed(places):
        if file in files:
            return f"{file}, line {number}: {what}\n    {(line or '').strip()}"
    return f"{files[0]}: {what}"


def _pick(variables: Mapping[str, object], name: str, path: Path) -> Model:
    models = {key: value for key, value in variables.items() if isinstance(value, Model)}
    own = {model: key for key, model in models.items() if model not in MODELS.values()}
    known = {model.name: model for model in own} | models
    if name in known:
        return known[name]
    if name in variables:
        raise InputError(f"{name} in {path} is not a model. Put @rf.learner(...) above its step.")
    if not own:
        raise InputError(f"{path} declares no model. Put @rf.learner(...) above its step.")
    if name:
        raise InputError(f"{path}: {unknown('model', name, own.values())}")
    if len(own) > 1:
        choices = " or ".join(f"{path}:{key}" for key in own.values())
        raise InputError(f"{path} declares {len(own)} models. Choose {choices}.")
    return next(iter(own))
