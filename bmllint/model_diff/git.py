"""Runs git, and converts its failures to usage errors."""

import os
import re
import subprocess

from bmllint.core.errors import UsageError
from bmllint.core.formatting import quote_text

# Hooks inherit these variables, which would override the repository of the working directory.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


def run_git(directory: str, *arguments: str, stdin: bytes = b"", index: str | None = None) -> bytes:
    """Return the stdout of a git command. It is empty after a failure without a message, as with --quiet."""
    environment = {key: value for key, value in os.environ.items() if key not in _HOOK_VARIABLES}
    environment |= {"GIT_INDEX_FILE": index} if index else {}
    try:
        process = subprocess.run(["git", *arguments], cwd=directory, env=environment, input=stdin, capture_output=True)
    except OSError as error:
        raise UsageError(f"--against needs git, which could not be started: {error.strerror}") from None
    if process.returncode and (message := process.stderr.decode(errors="replace").strip()):
        raise UsageError(f"--against: git says: {message}")
    return process.stdout


def split_records(output: bytes) -> list[str]:
    """Split the output of a command that was run with -z."""
    return os.fsdecode(output).split("\0")[:-1]


def find_tree(directory: str, revision: str) -> str | None:
    """Return the tree ID of `revision`, or None if the repository does not have it."""
    commit = run_git(directory, "rev-parse", "--verify", "--quiet", revision).decode().strip()
    return (
        commit and run_git(directory, "rev-parse", "--verify", "--quiet", f"{commit}^{{tree}}").decode().strip()
    ) or None


def make_unknown_revision_error(directory: str, revision: str) -> UsageError:
    message = f"--against: git knows no revision {quote_text(revision)}"
    if run_git(directory, "rev-parse", "--is-shallow-repository").strip() != b"true":
        return UsageError(message)
    return UsageError(
        f"{message} in this shallow clone\nfetch it first: {_suggest_fetch_command(directory, revision)}\n"
        "or check out the whole history: fetch-depth: 0 on GitHub, GIT_DEPTH: 0 on GitLab, fetchDepth: 0 on Azure"
    )


def _suggest_fetch_command(directory: str, revision: str) -> str:
    remotes = run_git(directory, "remote").decode(errors="replace").split()
    name, steps = re.split(r"(?=[~^])|$", revision, maxsplit=1)
    depth = 1 + sum(int(count or 1) if mark == "~" else 1 for mark, count in re.findall(r"([~^])([0-9]{0,6})", steps))
    remote, _, branch = name.partition("/")
    if remote in remotes and branch:
        return f"git fetch --depth={depth} {remote} +{branch}:refs/remotes/{name}"
    remote = remotes[0] if len(remotes) == 1 else "origin"
    if re.fullmatch("[0-9a-f]{40}", name):
        return f"git fetch --depth={depth} {remote} {name}"
    if find_tree(directory, name) or re.fullmatch("[0-9a-f]{4,}", name):
        return f"git fetch --unshallow {remote}"
    branch_command = f"git fetch --depth={depth} {remote} {name}:{name}"
    return f"{branch_command} (for a tag: git fetch --depth={depth} {remote} tag {name})"
