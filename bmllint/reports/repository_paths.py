"""Converts paths to the form that CI systems resolve: relative to the repository's root, with forward slashes."""

import os
from pathlib import Path

from bmllint.core.filesystem import STDIN, find_git_root, make_relative_path
from bmllint.diagnostics.finding import ReportedFinding

_CHECKOUT_VARIABLES = ("GITHUB_WORKSPACE", "CI_PROJECT_DIR", "BUILD_SOURCESDIRECTORY")
_CI_VARIABLES = (*_CHECKOUT_VARIABLES, "GITHUB_ACTIONS", "GITLAB_CI")


def to_repository_path(path: str) -> str:
    """Return `path` relative to the repository's root in CI, and to the working directory elsewhere."""
    if path in (STDIN, "<stdin>"):
        return path
    if root := _find_repository_root():
        absolute_path = os.path.abspath(path)
        is_inside = Path(absolute_path).is_relative_to(root)
        path = make_relative_path(absolute_path if is_inside else os.path.realpath(path), root)
    else:
        path = make_relative_path(path)
    return path.replace(os.sep, "/")


def rebase_related_paths(finding: ReportedFinding) -> ReportedFinding:
    """Return `finding` with a repository path in each related location, for formats that print them in a message."""
    return finding._replace(
        related=tuple(
            related._replace(path=to_repository_path(related.path or finding.path)) for related in finding.related
        )
    )


def _find_repository_root() -> str | None:
    """Return None outside CI. A job may clone into a subdirectory of its checkout directory, or run in a submodule."""
    if not any(map(os.environ.get, _CI_VARIABLES)):
        return None
    working_directory = Path.cwd().resolve()
    for checkout in (Path(value).resolve() for value in map(os.environ.get, _CHECKOUT_VARIABLES) if value):
        if working_directory.is_relative_to(checkout):
            outermost_first = [*reversed(working_directory.parents), working_directory][len(checkout.parents) :]
            return str(next((directory for directory in outermost_first if (directory / ".git").exists()), checkout))
    return find_git_root(str(working_directory))  # such as a container that mounts the checkout at another path
