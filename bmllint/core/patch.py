"""Builds the diff between two versions of a file, as a patch for `git apply` and as a preview."""

import os
import re
from collections.abc import Iterator
from io import BytesIO
from typing import NamedTuple

from bmllint.core.filesystem import find_git_root, make_relative_path
from bmllint.core.formatting import CI_COMMAND, escape_control_characters

_PREVIEW_WIDTH = 200
_BINARY_LINE_BYTES = 52
_BINARY_LINE_LENGTHS = b" ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
# Control characters, bidirectional overrides, and a GitHub workflow command at the start of a line.
_CONTROL_SEQUENCE = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]|\r(?!\n)|(?m:^[^\S\n]*::)"


class Patch(NamedTuple):
    """Neither field contains terminal control sequences or CI logging commands."""

    exact: bytes  # for `git apply`
    preview: str  # long lines are truncated and non-printable characters are escaped


def make_patch(path: str, old: bytes, new: bytes, encoding: str) -> Patch:
    preview = _render_preview(path, *(data.decode(encoding, "replace") for data in (old, new)))
    # As in `git diff`, the path is relative to the repository root, with symlinks resolved.
    working_directory = os.path.realpath(os.curdir)
    name = make_relative_path(os.path.realpath(path), find_git_root(working_directory) or working_directory).replace(
        os.sep, "/"
    )
    before, after = (_quote_path(f"{side}/{name}") for side in "ab")
    header = b"diff --git %s %s\n" % (before, after)
    hunks = b"".join(_generate_hunks(old, new))
    hunk_text = hunks.decode(errors="replace")
    if re.search(_CONTROL_SEQUENCE, hunk_text) or CI_COMMAND.search(hunk_text):  # the zero bytes of UTF-16 match too
        comment = "".join(f"# {line}\n" for line in preview.splitlines())
        return Patch(comment.encode() + header + b"".join(_generate_binary_patch(old, new)), preview)
    end = b"\t\n" if " " in name else b"\n"
    return Patch(header + b"--- " + before + end + b"+++ " + after + end + hunks, preview)


def _quote_path(name: str) -> bytes:
    if escape_control_characters(name) == name and not set(name) & set('"\\'):
        return name.encode()
    return b'"%s"' % re.sub(rb"[^\w ./-]", lambda byte: b"\\%03o" % byte[0][0], os.fsencode(name))


def _generate_hunks(old: bytes, new: bytes) -> Iterator[bytes]:
    from difflib import diff_bytes, unified_diff

    # git needs one line of context. More would often be long rows of weights.
    for line in list(diff_bytes(unified_diff, BytesIO(old).readlines(), BytesIO(new).readlines(), n=1))[2:]:
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _generate_binary_patch(old: bytes, new: bytes) -> Iterator[bytes]:
    """Yield a git binary patch: the whole content `new`, compressed with zlib and encoded in base85."""
    import zlib
    from base64 import b85encode
    from hashlib import sha1

    blob_ids = (sha1(b"blob %d\0%s" % (len(data), data), usedforsecurity=False).hexdigest() for data in (old, new))
    yield f"index {'..'.join(blob_ids)}\nGIT binary patch\nliteral {len(new)}\n".encode()
    packed = zlib.compress(new, 1)
    for start in range(0, len(packed), _BINARY_LINE_BYTES):
        chunk = packed[start : start + _BINARY_LINE_BYTES]
        yield b"%c%s\n" % (_BINARY_LINE_LENGTHS[len(chunk)], b85encode(chunk, pad=True))
    yield b"\n"


def _render_preview(path: str, old: str, new: str) -> str:
    """Return a unified diff in which long lines are truncated around their first difference."""
    from difflib import unified_diff

    before, after = (text.replace("\r\n", "\n").split("\n") for text in (old, new))
    if len(before) == len(after):
        for index, (old_line, new_line) in enumerate(zip(before, after)):
            if len(old_line) > _PREVIEW_WIDTH and old_line != new_line:
                first_change = next((column for column, (a, b) in enumerate(zip(old_line, new_line)) if a != b), 0)
                start = max(first_change - 60, 0)
                before[index], after[index] = (
                    f"{'...' * bool(start)}{line[start : start + _PREVIEW_WIDTH]}..." for line in (old_line, new_line)
                )
    # Without context lines, no output line can start with a CI logging command.
    lines = unified_diff(before, after, path, path, n=0, lineterm="")
    return "".join(
        "\t".join(map(escape_control_characters, line[: 2 * _PREVIEW_WIDTH].split("\t"))) + "\n" for line in lines
    )
