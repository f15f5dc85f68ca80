"""Proofs and searches for tree ensembles with many inputs, on the cells between their thresholds."""
