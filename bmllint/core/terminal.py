"""Console output. rich is imported only for a terminal or with FORCE_COLOR."""

import errno
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO

from bmllint.core.errors import UsageError
from bmllint.core.formatting import escape_control_characters

if TYPE_CHECKING:
    from bmllint.core.patch import Patch

type StyledLine = Sequence[tuple[str, str]]  # (text, rich style) segments


def render_plain_text(lines: Iterable[StyledLine]) -> str:
    return "".join("".join([escape_control_characters(text) for text, _ in line]).rstrip() + "\n" for line in lines)


def get_terminal_width() -> int | None:
    """Return the column count, or None if stdout is not a terminal and lines must not be truncated or wrapped."""
    if not sys.stdout.isatty():
        return None
    import shutil

    return shutil.get_terminal_size().columns


@contextmanager
def _suppress_broken_pipe(stream: TextIO) -> Iterator[None]:
    """Ignore a closed pipe, as with `| head`, so that it does not change the exit code."""
    try:
        yield
        stream.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        # Windows reports EINVAL for a closed pipe. A failure of standard error cannot be reported anywhere.
        if error.errno not in (errno.EPIPE, errno.EINVAL) and stream is not sys.stderr:
            raise UsageError(f"cannot write the output: {error.strerror}") from None


def print_lines(lines: Iterable[StyledLine], stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    encoding = stream.encoding or "utf-8"

    def escape_unencodable(text: str) -> str:
        return text if text.isascii() else text.encode(encoding, "backslashreplace").decode(encoding)

    with _suppress_broken_pipe(stream):
        if not (stream.isatty() or os.environ.get("FORCE_COLOR")):
            stream.write(escape_unencodable(render_plain_text(lines)))
            return
        from rich.console import Console
        from rich.text import Text

        # Text objects, since rich would read brackets in a string as markup.
        styled = (
            Text.assemble(*[(escape_unencodable(escape_control_characters(text)), style) for text, style in line])
            for line in lines
        )
        console = Console(file=stream, color_system=None if os.environ.get("NO_COLOR") else "auto")
        console.print(Text("\n").join(styled), soft_wrap=not stream.isatty())


def write_stdout(blocks: Iterable[bytes]) -> None:
    """Write `blocks` to stdout unchanged, bypassing the console's code page."""
    with _suppress_broken_pipe(sys.stdout):
        sys.stdout.flush()
        sys.stdout.buffer.writelines(blocks)


def print_patches(patches: Iterable[Patch], on_stdout: bool) -> None:
    """Write the exact patches to a redirected stdout, or else print the previews."""
    if on_stdout and not sys.stdout.isatty():
        write_stdout(patch.exact for patch in patches)
    elif lines := [[(line.expandtabs(4), "")] for patch in patches for line in patch.preview.splitlines()]:
        print_lines(lines, sys.stdout if on_stdout else sys.stderr)
