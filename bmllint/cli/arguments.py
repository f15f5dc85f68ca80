"""Argument parsing shared by all commands."""

import argparse
import os
import re
from collections.abc import Sequence
from typing import Any, NoReturn

from bmllint.config.settings import OPTIONS, RANGE_METAVAR, parse_options
from bmllint.core.errors import UsageError
from bmllint.core.filesystem import restore_letter_case
from bmllint.core.path_arguments import expand_glob, expand_single_glob, strip_powershell_quote
from bmllint.workspace.model_inputs import ModelInputs
from bmllint.workspace.registry import resolve_model_inputs
from bmllint.workspace.workspace import Workspace

COLUMN_OPTIONS = ("input-columns", "output-columns", "engine-column")
_PATH_MARKER = "\0"  # hides a leading dash from argparse; no real argument contains NUL
_PATH_METAVARS = ("PATH", "MODEL", "SOURCE", "FILE", "CSV", "CORE", "DIR", OPTIONS["plc"].metavar)
# Outputs and patterns are not expanded.
_LITERAL_DESTINATIONS = ("output", "output_directory", "write_baseline", "plc")


class CommandParser(argparse.ArgumentParser):
    def __init__(self, command: str, description: str, examples: str, add_help: bool = True) -> None:
        example_lines = "".join(f"\n  bmllint {line}" for line in examples.splitlines())
        super().__init__(
            prog=f"bmllint {command}".strip(),
            description=description,
            epilog=f"examples:{example_lines}\n\nexit codes: 0 passed, 1 findings, 2 the check could not be done",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
            add_help=False,
        )
        # Discovery expands the paths of `check`, because it skips a matched file that is not a model.
        self._literal_destinations = (*_LITERAL_DESTINATIONS, *["paths"] * (command == "check"))
        self._option_destinations: dict[str, str] = {}  # option name -> argparse `dest`
        self._positional_group, self._option_group = map(self.add_argument_group, ("positional arguments", "options"))
        if add_help:
            self.add_argument("-h", "--help", action="help", help="show this help message and exit")

    def add_argument(self, *names: str, **keywords: Any) -> argparse.Action:
        # Outside a group, argparse imports its help formatter on every run, which costs 5% of a small check.
        return (self._option_group if names[0].startswith("-") else self._positional_group).add_argument(
            *names, **keywords
        )

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}\nsee {self.prog} --help")

    def add_options(self, *keys: str, help: str | None = None, group: Any = None) -> None:
        """Add the `OPTIONS` named by `keys`. `parse_command_line` validates them and stores them in `options`."""
        for key in keys:
            option = OPTIONS[key]
            keywords: dict[str, Any] = {
                "metavar": option.metavar,
                "action": "append" if option.is_repeatable else "store",
            }
            keywords = keywords if option.metavar else {"action": "store_const", "const": True}
            action = (group or self).add_argument(f"--{key}", help=help or option.help, **keywords)
            self._option_destinations[key] = action.dest

    def add_formats(self, *formats: str) -> None:
        self.add_argument("--format", choices=formats, default=formats[0])

    def add_config(self, group: Any = None) -> None:
        (group or self).add_argument("--config", metavar="FILE", help="use only this configuration file")

    def add_plugin(self, group: Any = None) -> None:
        help_text = "a Python file with custom rules"
        (group or self).add_argument("--plugin", action="append", default=[], metavar="FILE", help=help_text)

    def parse_command_line(self, arguments: Sequence[str]) -> argparse.Namespace:
        # argparse would parse the range -1:1 or the labels -1,1 as an option.
        signed_options = [
            "--labels",
            *(f"--{key}" for key, option in OPTIONS.items() if option.metavar == RANGE_METAVAR),
        ]
        joined: list[str] = []
        for argument in arguments:
            if joined and joined[-1] in signed_options and re.match(r"-[^-]", argument):
                joined[-1] += f"={argument}"
            elif self._is_path_with_dash(argument):
                joined.append(_PATH_MARKER + argument)
            else:
                joined.append(argument)
        parsed = self.parse_args(joined) if "--" in joined else self.parse_intermixed_args(joined)
        vars(parsed).update({name: _remove_path_marker(value) for name, value in vars(parsed).items()})
        for action in self._actions:
            if action.metavar in _PATH_METAVARS and (value := getattr(parsed, action.dest)):
                setattr(parsed, action.dest, _normalize_paths(value, action.dest not in self._literal_destinations))
        parsed.options = parse_options({key: getattr(parsed, dest) for key, dest in self._option_destinations.items()})
        return parsed

    def _is_path_with_dash(self, argument: str) -> bool:
        """pre-commit appends file names without "--". Only the exact name of an option takes precedence."""
        is_option = argument in ("-", "--") or argument in self._option_string_actions
        return argument.startswith("-") and not is_option and os.path.lexists(argument)


def _normalize_paths(value: str | list[str], expands_globs: bool) -> str | list[str]:
    """Undo PowerShell's quoting, expand wildcards and restore the letter case of one or several path arguments."""
    if isinstance(value, str):
        path = strip_powershell_quote(value)
        return restore_letter_case(expand_single_glob(path) if expands_globs else path)
    paths = map(strip_powershell_quote, value)
    return [restore_letter_case(match) for path in paths for match in (expand_glob(path) if expands_globs else [path])]


def _remove_path_marker(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_remove_path_marker, value))
    return value.removeprefix(_PATH_MARKER) if isinstance(value, str) else value


def load_model_inputs(arguments: argparse.Namespace, path: str, evidence: Sequence[str] = ("vectors",)) -> ModelInputs:
    """Return the inputs of the model at `path`: options override the configuration. Discovers `evidence` files."""
    return resolve_model_inputs(path, Workspace(arguments.options, arguments.config), evidence)
