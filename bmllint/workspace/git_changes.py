"""The changes that the pre-commit hook is run for, as git reports them."""

import os
import subprocess
from collections.abc import Sequence
from io import BytesIO

from bmllint.core.errors import UsageError


class GitChanges:
    """The staged changes, or those of `pre-commit run --from-ref --to-ref` and the pre-push stage."""

    def __init__(self) -> None:
        start, end = os.environ.get("PRE_COMMIT_FROM_REF"), os.environ.get("PRE_COMMIT_TO_REF")
        self._base = start if start and end else "HEAD"
        # Without a merge base, as in a shallow clone, pre-commit also compares the two revisions directly.
        self._selectors = [f"{start}...{end}", f"{start}..{end}"] if start and end else ["--cached"]

    def list_paths(self) -> list[str]:
        """Return the changed paths relative to the working directory. A rename gives both of its paths."""
        for selector in self._selectors:
            process = _run_git(["diff", "--name-only", "--no-renames", "--no-ext-diff", "--relative", "-z", selector])
            if not process.returncode:
                return [os.path.normpath(path) for path in os.fsdecode(process.stdout).split("\0")[:-1]]
        message = process.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise UsageError(f"--hook cannot list the changed files; git says: {message}")

    def read_previous_versions(self, paths: Sequence[str]) -> list[bytes]:
        """Return the content of each of `paths` before the changes, omitting those that did not exist."""
        names = [f"{self._base}:./{path.replace(os.sep, '/')}\n" for path in paths if "\n" not in path]
        if not names:
            return []
        output = BytesIO(_run_git(["cat-file", "--batch=%(objectsize)"], os.fsencode("".join(names))).stdout)
        return [output.read(int(header) + 1)[:-1] for header in output if header.strip().isdigit()]


def _run_git(arguments: Sequence[str], stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    """The environment is inherited: `git commit --all` passes its temporary index in GIT_INDEX_FILE."""
    try:
        return subprocess.run(["git", *arguments], input=stdin, capture_output=True)
    except OSError as error:
        raise UsageError(f"--hook needs git, which could not be started: {error.strerror}") from None
