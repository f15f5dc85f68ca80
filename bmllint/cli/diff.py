"""bmllint diff"""

import os
from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from bmllint.cli.arguments import COLUMN_OPTIONS, CommandParser
from bmllint.core import terminal
from bmllint.core.errors import UsageError
from bmllint.core.filesystem import STDIN
from bmllint.core.progress import track_progress
from bmllint.model_diff import changeset
from bmllint.model_diff.file_matching import FilePair
from bmllint.model_diff.gate_settings import parse_gate_options
from bmllint.model_diff.result import ChangeSet, Difference
from bmllint.reports.diff import json, markdown, text
from bmllint.runner.process_pool import choose_worker_count, map_in_processes
from bmllint.workspace.workspace import Workspace

EXAMPLES = """diff old.xml new.xml
diff released/ models/ --fail-on breaking
diff --against HEAD axis.xml
diff --against origin/main --max-change 0.5 --format markdown"""

_MAX_CHANGE_COST_BYTES = 1_000_000  # checking --max-change on a small model costs as much as parsing this


def add_arguments(parser: CommandParser) -> None:
    help_text = "OLD and NEW, as files or directories; with --against, any of them (default: the whole repository)"
    parser.add_argument("paths", nargs="*", metavar="PATH", help=help_text)
    parser.add_argument("--against", metavar="REVISION", help="take the old files from this git revision")
    parser.add_formats("text", "json", "markdown")
    help_text = "fail if an output changes by more than X, or on a breaking change; one value, or one per output"
    parser.add_argument("--max-change", metavar="X[,X...]", help=help_text)
    help_text = "accept a --max-change that is not proved for the input range; the search can miss a larger change"
    parser.add_argument("--allow-unproved", action="store_const", const=True, help=help_text)
    help_text = "what gives exit code 1 (default: any; for a model with a max-change: breaking)"
    parser.add_argument("--fail-on", choices=("any", "breaking"), help=help_text)
    parser.add_options("vectors", help="compare the outputs on these inputs (default: NAME.vectors.csv)")
    parser.add_options(*COLUMN_OPTIONS, "input-range", "effort", "jobs")
    parser.add_config()


def run_command(arguments: Namespace) -> int:
    result = _compare_paths(arguments)
    if arguments.format == "text":
        terminal.print_lines(text.render_lines(result))
    else:
        terminal.write_stdout([(json if arguments.format == "json" else markdown).render(result).encode()])
    if isinstance(result, ChangeSet) and result.incomplete:
        return 2
    if arguments.fail_on is None:
        return int(result.fails_by_default)
    return int(result.changed if arguments.fail_on == "any" else not result.acceptable)


def _compare_paths(arguments: Namespace) -> Difference | ChangeSet:
    paths, revision = arguments.paths, arguments.against
    gate_options = parse_gate_options(arguments.max_change, arguments.allow_unproved)
    workspace = Workspace(arguments.options | gate_options, arguments.config)
    mapper = partial(_map_in_parallel, jobs=workspace.settings.jobs)
    if STDIN in paths and (revision is not None or paths.count(STDIN) > 1):
        raise UsageError("standard input can stand for only one of two models")
    if revision is not None:
        from bmllint.model_diff import git_diff  # loads subprocess and tempfile

        if len(paths) == 1 and os.path.isfile(paths[0]):
            return git_diff.compare_file(revision, paths[0], workspace)
        return git_diff.compare_many(revision, paths, workspace, mapper)
    if len(paths) != 2:
        raise UsageError("give OLD and NEW, as two files or two directories, or give --against REVISION")
    if all(map(os.path.isdir, paths)):
        return changeset.compare_directories(paths[0], paths[1], workspace, mapper)
    if any(map(os.path.isdir, paths)):
        other = next(path for path in paths if not os.path.isdir(path))
        problem = "is not a directory" if os.path.exists(other) else "does not exist"
        raise UsageError(f"OLD and NEW must both be files or directories: {other} {problem}")
    return changeset.compare_files(paths[0], paths[1], workspace)


def _map_in_parallel[R](function: Callable[[FilePair], R], pairs: Sequence[FilePair], jobs: int | None) -> Iterable[R]:
    sizes = [
        2 * (os.path.getsize(pair.path) if os.path.isfile(pair.path) else 0)
        + (_MAX_CHANGE_COST_BYTES if pair.inputs.settings.max_change else 0)
        for pair in pairs
    ]
    return track_progress(map_in_processes(function, pairs, choose_worker_count(sizes, jobs)), len(pairs), "Comparing")
