"""Bound propagation and branch and bound for MLPs.

The per-target searches use arrays of shape (neurons, subdomains). A unit of cost is about one arithmetic operation on
one array element; the numbers in the cost formulas are empirical, and affect only how the budget is spent.
"""
