"""Schedules checks across processes and applies fixes."""
