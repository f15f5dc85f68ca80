"""Proved output ranges, by branch and bound."""
