"""Dispatches to a command, and converts exceptions to messages and exit codes."""

import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from bmllint.cli.arguments import CommandParser
from bmllint.core import terminal
from bmllint.core.errors import BmllintError
from bmllint.core.filesystem import describe_os_error
from bmllint.core.progress import enable_progress
from bmllint.core.terminal import StyledLine
from bmllint.core.version import VERSION
from bmllint.diagnostics.errors import ModelError
from bmllint.diagnostics.finding import ReportedFinding
from bmllint.reports.text import render_finding


class CommandModule(Protocol):
    EXAMPLES: str

    def add_arguments(self, parser: CommandParser) -> None: ...

    def run_command(self, arguments: Namespace) -> int:
        """Return the exit code."""


class Command(NamedTuple):
    load_module: Callable[[], CommandModule]  # imports on demand, to keep start-up time low
    description: str


def _load_check() -> CommandModule:
    from bmllint.cli import check

    return check


def _load_eval() -> CommandModule:
    from bmllint.cli import eval

    return eval


def _load_bounds() -> CommandModule:
    from bmllint.cli import bounds

    return bounds


def _load_info() -> CommandModule:
    from bmllint.cli import info

    return info


def _load_diff() -> CommandModule:
    from bmllint.cli import diff

    return diff


def _load_prepare() -> CommandModule:
    from bmllint.cli import prepare

    return prepare


def _load_generate() -> CommandModule:
    from bmllint.cli import generate

    return generate


def _load_init() -> CommandModule:
    from bmllint.cli import init

    return init


def _load_rules() -> CommandModule:
    from bmllint.cli import rules

    return rules


def _load_explain() -> CommandModule:
    from bmllint.cli import explain

    return explain


_COMMANDS = {
    "check": Command(_load_check, "Check models, and report the location and cause of each fault."),
    "eval": Command(_load_eval, "Compute a model's outputs, as a vectors file."),
    "bounds": Command(_load_bounds, "Prove the range of each output over a range of inputs."),
    "info": Command(_load_info, "Show what a PLC programmer needs to know about a model."),
    "diff": Command(_load_diff, "Show the semantic changes between two models or directories, or since a commit."),
    "prepare": Command(_load_prepare, "Write the core of an ONNX model, in the form that the converter takes."),
    "generate": Command(_load_generate, "Write the function block that calls a model, and its TcUnit suite."),
    "init": Command(_load_init, "Write an initial bmllint.toml from the models below the current directory."),
    "rules": Command(_load_rules, "List the rules."),
    "explain": Command(_load_explain, "Explain a rule: what it checks, why, an example and the fix."),
}
_EXAMPLES = """check models/                    check every model in a directory
info axis.xml                    what the PLC programmer needs to know
diff --against HEAD axis.xml     what has changed since the last commit
bounds axis.xml --input-range -1:1"""


def _dispatch_command(arguments: Sequence[str]) -> int:
    name = arguments[0] if arguments else ""
    if name not in _COMMANDS:
        command_list = "".join(f"\n  {key:10}{command.description}" for key, command in _COMMANDS.items())
        parser = CommandParser(
            "", f"Validator and linter for Beckhoff ML XML models.\n\ncommands:{command_list}", _EXAMPLES
        )
        parser.add_argument("--version", action="version", version=f"bmllint {VERSION}")
        parser.add_argument("command", metavar="COMMAND", choices=_COMMANDS, help="see above; each has its own --help")
        parser.parse_args(arguments[:1])
    command = _COMMANDS[name]
    module = command.load_module()
    module.add_arguments(parser := CommandParser(name, command.description, module.EXAMPLES))
    return module.run_command(parser.parse_command_line(arguments[1:]))


def main(arguments: Sequence[str]) -> int:
    enable_progress()
    try:
        return _dispatch_command(arguments)
    except SystemExit as system_exit:  # --help and --version
        return int(system_exit.code or 0)
    except ModelError as error:
        _print_error(str(error), error.findings)
        return 1 if error.findings else 2
    except BmllintError as error:
        _print_error(str(error))
    except MemoryError:
        _print_error("there is not enough memory")
    except Exception as error:
        if isinstance(error, OSError) and isinstance(error.filename, str):  # such as a file deleted during the run
            _print_error(f"cannot access {error.filename}: {describe_os_error(error.filename, error)}")
            return 2
        if sys.flags.dev_mode:
            raise
        _print_error(f"bmllint itself failed: {type(error).__name__}: {str(error)[:300]}\nPYTHONDEVMODE=1 shows where")
    return 2


def _print_error(message: str, findings: Sequence[ReportedFinding] = ()) -> None:
    lines: list[StyledLine] = []
    if findings:
        lines = [line for finding in findings for line in render_finding(finding, None)]
    # A path in `message` may contain a line break, so every line gets the prefix.
    first, *rest = message.split("\n")
    lines += [[("bmllint: ", "bold red"), (first, "")], *([("bmllint: ", "bold red"), (more, "")] for more in rest)]
    terminal.print_lines(lines, sys.stderr)
