"""Bounds on the decision function of an SVM."""
