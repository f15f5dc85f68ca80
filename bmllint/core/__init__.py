"""Utilities for every layer: errors, array types, text formatting and file access."""
