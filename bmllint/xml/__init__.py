"""Parses bytes into a tree of typed values, and records the parse errors."""
