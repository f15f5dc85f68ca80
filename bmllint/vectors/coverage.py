"""The reason codes of the vectors pass. Each comment lists the fields that the record sets."""

from enum import StrEnum


class VectorsReason(StrEnum):
    COMPARED = "vectors-compared"  # engine, subject: its label in a merged file, files, row_count
    SNAPSHOT_COMPARED = "snapshot-compared"  # the same fields
    SNAPSHOT_ONLY = "snapshot-only"  # engine, subject: its label in a merged file, files
    NO_ROWS = "no-vector-rows"  # engine, subject: its label in a merged file
    UNREADABLE = "vectors-unreadable"  # subject: the source's name, files
