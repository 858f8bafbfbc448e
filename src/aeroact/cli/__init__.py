"""The command line. Each command imports its own dependencies, so that `--help` is fast."""

import atexit
import re
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

import aeroact
from aeroact.addresses import redact_address, split_address
from aeroact.cli import detector
from aeroact.cli.runtime import build, extract, recognize
from aeroact.cli.training import describe, evaluate, init, label, mmpose, pyskl, quantise, sweep, upgrade
from aeroact.errors import AeroactError, report_errors
from aeroact.utils.system import freeze_heap

_ADDRESS_PARAMETERS = ("sources", "cluster", "alert", "telemetry")
_MISPLACED_ADDRESS_MESSAGE = (
    "a network address is valid only as the single SOURCE, or in --alert, --telemetry or --cluster"
)
# The parser receives only redacted arguments, so neither a usage error nor another parameter can expose credentials.
# Arguments that differ only in their credentials have the same redacted value, so each has a list of originals.
_original_values: dict[str, list[str]] = {}


def _redact_arguments(arguments: list[str]) -> list[str]:
    """Return `arguments` without credentials, and record each value in `_original_values`."""
    redacted_arguments, is_in_password = [], False
    for index, argument in enumerate(arguments):
        option = match[0] if (match := re.match(r"--[\w-]+=", argument)) else ""
        value = argument[len(option) :]
        redacted_value = "***" if is_in_password else redact_address(value)
        _original_values.setdefault(redacted_value, []).append(value)
        redacted_arguments.append(option + redacted_value)
        # The shell splits an unquoted address at each space in its password.
        parts = split_address(value)
        is_truncated = "@" not in value and (is_in_password or bool(parts and parts[1]))
        is_in_password = is_truncated and any("@" in later for later in arguments[index + 1 :])
    return redacted_arguments


def _restore_addresses(command: Callable[..., None]) -> Callable[..., None]:
    """Return `command`, with the credentials restored in `_ADDRESS_PARAMETERS` and rejected in other parameters."""

    @wraps(command)
    def run_command(**parameters: Any) -> None:
        for name, value in parameters.items():
            items = list(value) if isinstance(value, list) else [value]
            if name in _ADDRESS_PARAMETERS and not (name == "sources" and len(items) > 1):
                items = [_original_values[x].pop(0) if _original_values.get(x) else x for x in items]
                parameters[name] = items if isinstance(value, list) else items[0]
                continue
            paths = [Path(str(item)) for item in items]
            for address, originals in _original_values.items():
                if Path(address) in paths and set(originals) - {address}:
                    cause = "unexpected extra argument: " if name == "sources" else ""
                    raise AeroactError(f"{address}: {cause}{_MISPLACED_ADDRESS_MESSAGE}")
        command(**parameters)
        atexit.register(freeze_heap)  # all outputs are closed

    return run_command


app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in (recognize, extract, label, init, upgrade, evaluate, build, describe, sweep, pyskl, quantise, mmpose):
    app.command()(_restore_addresses(command))
app.add_typer(
    _detector_app := typer.Typer(no_args_is_help=True), name="detector", help="Train or score a person detector."
)
_detector_app.command()(_restore_addresses(detector.train))
_detector_app.command()(_restore_addresses(detector.evaluate))


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"aeroact {version('aeroact')}")
        raise typer.Exit


_VERSION_OPTION = typer.Option("--version", help="Print the version and exit.", callback=_print_version, is_eager=True)


@app.callback(help=aeroact.__doc__)
def _declare_global_options(version: Annotated[bool, _VERSION_OPTION] = False) -> None:
    pass


def main() -> None:
    """Run the command in `sys.argv`."""
    sys.argv[1:] = _redact_arguments(sys.argv[1:])
    with report_errors():
        app()
