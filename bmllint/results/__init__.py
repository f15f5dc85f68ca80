"""Serializable results of a check."""
