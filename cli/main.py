"""Assembles the commands, and turns a user's mistake into one line."""

import importlib
import os
import pkgutil
import sys
from typing import Any

import typer

from ..features.errors import ModstreamError
from . import commands
from .terminal import complain


def build(wanted: str = "") -> Any:
    """If `wanted` is a command with a module of its name, the others are not loaded."""
    app = typer.Typer(
        help="Streaming abuse detection: posts in on Kafka, labelled events out.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    app.callback()(lambda: None)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in [wanted] if wanted in names else names:
        app.add_typer(importlib.import_module(f"{commands.__name__}.{name}").app)
    command = typer.main.get_command(app)
    _add_variables(command)
    return command


def _add_variables(command: Any) -> None:
    """Makes every `--some-flag` a `MODSTREAM_SOME_FLAG` variable too."""
    for parameter in command.params:
        if parameter.opts[0].startswith("--"):
            parameter.envvar = "MODSTREAM_" + parameter.opts[0][2:].upper().replace("-", "_")
            parameter.show_envvar = True
    for child in getattr(command, "commands", {}).values():
        _add_variables(child)


def main() -> None:
    try:
        build(*sys.argv[1:2])(prog_name="modstream")
    except BrokenPipeError:
        # The reader left, as `head` does. Python would complain again while it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        sys.exit(1)
    except ModstreamError as error:
        complain(str(error))
        sys.exit(1)
