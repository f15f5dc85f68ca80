"""Semantic comparison of two versions of a model."""
