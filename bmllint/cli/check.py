"""bmllint check"""

import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain

from bmllint.cli.arguments import CommandParser
from bmllint.config.loader import list_configured_files, read_report_fields
from bmllint.config.settings import OPTIONS, OptionScope
from bmllint.config.validators import make_choice_parser, parse_with_label
from bmllint.core import terminal
from bmllint.core.errors import UsageError
from bmllint.core.filesystem import STDIN, is_same_file, write_atomically
from bmllint.core.formatting import format_list
from bmllint.core.read_log import ReadLog, activate_read_log
from bmllint.linter.registry import load_registry
from bmllint.reports import formats, text
from bmllint.reports.coverage import list_unchecked
from bmllint.reports.earlier_reports import remove_reports, restore_permissions
from bmllint.reports.summary import render_summary
from bmllint.results.check_result import DetailLevel, RunResult
from bmllint.runner.output_validation import exclude_empty_reports, validate_output_paths
from bmllint.runner.scheduler import NoModelError, run_checks
from bmllint.runner.worker import CheckInterrupted, CheckRunner, CheckTask
from bmllint.workspace.discovery import Discovery
from bmllint.workspace.registry import resolve_model_inputs
from bmllint.workspace.workspace import Workspace

EXAMPLES = """check                            every model below the current directory
check axis.xml --vectors test.csv --runtime-version 3.1.230301.0
check axis.xml --input-range -1:1,0:100 --output-range -80:80
check --report junit:bmllint.xml --report html:bmllint.html"""


def add_arguments(parser: CommandParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="files, directories, or - for standard input")
    group = parser.add_argument_group("reports")
    parser.add_options("format", help=f"{format_list(formats.FORMATS, 20, 'or')} (default: text)", group=group)
    parser.add_options("output", "report", "fail-on", "quiet", group=group)
    group = parser.add_argument_group("evidence")
    model_options = [
        key
        for key, option in OPTIONS.items()
        if option.scope < OptionScope.RUN and key not in ("select", "ignore", "baseline")
    ]
    parser.add_options(*model_options, group=group)
    group = parser.add_argument_group("rules and files")
    parser.add_options("select", "ignore", "baseline", "write-baseline", "skip-non-models", "jobs", group=group)
    parser.add_config(group)
    parser.add_plugin(group)
    group.add_argument(
        "--hook", action="store_true", help="for pre-commit: check the models that PATHs and staged deletions affect"
    )
    group.add_argument("--fix", action="store_true", help="apply the unambiguous fixes")
    group.add_argument("--diff", action="store_true", help="show those fixes without writing them")


def run_command(arguments: Namespace) -> int:
    with activate_read_log(read_log := ReadLog((".xml", ".onnx"))):
        return _replace_reports(arguments, read_log)


def _replace_reports(arguments: Namespace, read_log: ReadLog) -> int:
    """Earlier reports are removed first, because SIGKILL and termination on Windows run no handler."""
    _validate_options(arguments)
    try:
        workspace = Workspace(
            arguments.options | ({"skip_non_models": True} if arguments.hook else {}), arguments.config
        )
        settings = workspace.settings
    except Exception:
        remove_reports(_guess_report_paths(arguments))
        raise
    destinations = [(settings.format, settings.output or STDIN), *settings.report]
    if formats.get_required_detail(formats.FORMATS.keys() & {"text", *dict(destinations)}) < DetailLevel.RECORD:
        read_log.ignored_suffixes = ("",)  # no report hashes a file, so no content has to stay in memory
    outputs = [path for _, path in destinations if path != STDIN]
    # A shell glob such as *.xml can name an earlier report, which discovery then has to read.
    is_deferred = arguments.hook or any(is_same_file(output, path) for output in outputs for path in arguments.paths)
    removed = {} if is_deferred else remove_reports(outputs)
    try:
        discovery = _discover_files(arguments, workspace)
        if is_deferred and discovery.models:  # a commit that affects no model leaves the reports as they are
            removed = remove_reports(
                output for output in outputs if not any(is_same_file(output, path) for path in discovery.models)
            )
        return _check_and_report(arguments, discovery, destinations, outputs)
    except Exception:
        remove_reports(outputs)  # those that this run wrote before it failed
        raise
    finally:
        restore_permissions(removed)


def _validate_options(arguments: Namespace) -> None:
    """Raise UsageError for the mistyped values that the argument parser cannot recognize."""
    options = arguments.options
    if arguments.fix and not arguments.diff and STDIN in arguments.paths:
        raise UsageError("--fix cannot write to standard input; use --diff")
    _validate_formats([options.get("format", "text"), *(name for name, _ in options.get("report", ()))])
    if selectors := [*(options.get("select") or ()), *options.get("ignore", ())]:
        try:
            registry = load_registry(tuple(arguments.plugin))
        except Exception:  # not a mistyped selector; raised again by the run
            return
        for selector in selectors:
            registry.match_selector(selector)


def _validate_formats(names: Iterable[str]) -> None:
    for name in names:
        parse_with_label("format", make_choice_parser(*formats.FORMATS), name)


def _guess_report_paths(arguments: Namespace) -> list[str]:
    """Return the files that the run would have written, if other keys of the configuration are invalid."""
    fields = dict(arguments.options)
    with suppress(UsageError):
        fields = {**read_report_fields(arguments.config), **fields}
    return list(filter(None, [fields.get("output"), *(path for _, path in fields.get("report", ()))]))


def _discover_files(arguments: Namespace, workspace: Workspace) -> Discovery:
    if not arguments.hook:
        return Discovery(arguments.paths, workspace)
    from bmllint.workspace.hook import HookDiscovery

    return HookDiscovery(arguments.paths, workspace, arguments.plugin)


def _check_and_report(
    arguments: Namespace, discovery: Discovery, destinations: Sequence[tuple[str, str]], outputs: Sequence[str]
) -> int:
    _validate_formats(name for name, _ in destinations)
    workspace = discovery.workspace
    tasks = [
        CheckTask.from_inputs(resolve_model_inputs(path, workspace))
        for path in exclude_empty_reports(discovery.models, outputs)
    ]
    if baseline := workspace.settings.write_baseline:
        _reject_report_on_baseline(baseline, outputs)
    validate_output_paths(outputs, chain(arguments.plugin, _iter_input_files(tasks, workspace)))

    detail = formats.get_required_detail(name for name, _ in destinations)
    run = CheckRunner(tuple(arguments.plugin), arguments.fix, arguments.diff, detail)
    try:
        result = run_checks(run, tasks, discovery)
    except NoModelError as error:
        notes = [f"not checked: {phrase}" for phrase in list_unchecked(error.coverage)[:3]]
        raise UsageError("\n".join([str(error), *notes])) from None
    except CheckInterrupted as interrupt:
        _write_reports(destinations, interrupt.result, workspace.settings.quiet)
        raise
    return 0 if arguments.hook and not result.files else _write_reports(destinations, result, workspace.settings.quiet)


def _reject_report_on_baseline(baseline: str, outputs: Sequence[str]) -> None:
    if any(is_same_file(baseline, output) for output in outputs):
        raise UsageError(f"{baseline} is the baseline; choose another file for the report")


def _write_reports(destinations: Sequence[tuple[str, str]], result: RunResult, is_quiet: bool) -> int:
    """`is_quiet` shortens only what is printed; a report file is always complete."""
    printed = result._replace(is_quiet=is_quiet)
    terminal.print_patches(
        [file.patch for file in result.files if file.patch], on_stdout=destinations[0] == ("text", STDIN)
    )
    for name, path in destinations:
        if path != STDIN:
            write_atomically(path, [formats.render_report(name, result)])
        elif name == "text":
            terminal.print_lines(text.render_lines(printed, terminal.get_terminal_width()))
        else:
            terminal.write_stdout([formats.render_report(name, printed)])
    if not any(path == STDIN and formats.FORMATS[name].has_summary for name, path in destinations):
        terminal.print_lines(render_summary(printed), sys.stderr)
    return result.exit_code


def _iter_input_files(tasks: Sequence[CheckTask], workspace: Workspace) -> Iterator[str]:
    for task in tasks:
        yield from task.inputs.list_files()
        yield from list_configured_files(task.settings)
    for configuration in workspace.configurations.list_loaded():
        yield configuration.path
        yield from (path for table in configuration.tables for path in table.list_evidence_files())
