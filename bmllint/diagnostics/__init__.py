"""Findings and their locations."""
