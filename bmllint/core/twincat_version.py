"""TwinCAT version numbers."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from packaging.version import Version

_VERSION_PATTERN = re.compile(r"([0-9]{1,9}(?:\.[0-9]{1,9}){3})[a-zA-Z]?")


class TwinCatVersion(NamedTuple):
    number: Version  # without the letter suffix, which packaging would read as a pre-release
    text: str

    @property
    def is_library(self) -> bool:
        """Library versions have a date (YYMMDD) as their third part; setup versions are another scheme."""
        return 100_000 <= self.number.micro <= 999_999


@lru_cache(maxsize=64)
def parse_version(text: str) -> TwinCatVersion | None:
    from packaging.version import Version

    match = _VERSION_PATTERN.fullmatch(text.strip(" \t\r\n"))
    return TwinCatVersion(Version(match[1]), match[0]) if match else None
