"""The command line. Each command is one call in Python; this file lists them and tidies errors."""

import atexit
import gc
import logging
import sys
import time
import warnings
from typing import Annotated, Any

import typer

from reafference.commands.common import printable
from reafference.commands.demo import demo
from reafference.commands.design import design
from reafference.commands.fit import fit
from reafference.commands.measure import measure
from reafference.commands.models import models
from reafference.commands.read import read
from reafference.commands.recover import recover
from reafference.commands.reproduce import reproduce
from reafference.commands.simulate import simulate
from reafference.errors import InputError
from reafference.progress import LOG

PATIENCE = 3.0  # seconds

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in demo, models, read, measure, simulate, fit, recover, design, reproduce:
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"reafference {version('reafference')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Simulate, fit and compare models of sensorimotor integration and adaptation."""


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"Warning: {printable(message)}", file=sys.stderr)


class _Log(logging.Handler):
    """Progress as plain lines, once a run has lasted long enough for anyone to wonder."""

    def __init__(self) -> None:
        super().__init__()
        self._began = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        if (seconds := time.monotonic() - self._began) > PATIENCE:
            print(
                f"[{seconds:5.0f} s] {printable(record.getMessage())}", file=sys.stderr, flush=True
            )


def main() -> None:
    LOG.handlers = [] if sys.stderr.isatty() else [_Log()]
    LOG.setLevel(logging.INFO)
    warnings.showwarning = _show_warning
    # Imports and figures make many objects, and hardly any garbage. Searching them all as Python
    # exits would take half a second, to free what the system is about to.
    gc.set_threshold(100_000, 25)
    atexit.register(gc.freeze)
    # A Windows pipe may not be able to encode a subject's name.
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app()
    except InputError as error:
        sys.exit(f"Error: {printable(error)}")
    except OSError as error:
        problem = f"{error.filename}: {error.strerror}." if error.filename else error
        sys.exit(f"Error: {problem}")
