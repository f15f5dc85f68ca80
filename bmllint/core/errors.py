"""User-facing exceptions. Each message is complete without a traceback."""


class BmllintError(Exception):
    """Base class of every exception that bmllint raises intentionally."""


class UsageError(BmllintError, ValueError):
    """An invalid option, configuration, path or argument."""


class TableError(BmllintError, ValueError):
    """A CSV file that is malformed or ambiguous."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(f"row {line}: {message}" if line else message)
        self.line = line
