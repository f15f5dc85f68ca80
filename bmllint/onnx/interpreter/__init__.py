"""Executes a graph symbolically, and identifies the model that it computes."""
