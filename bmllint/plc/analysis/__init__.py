"""Demand-driven constant propagation for each FB_MllPrediction instance, sensitive to context and to control flow.

`analyzer.Analyzer` owns one object per task, and `summary` turns their results into the data that rules check. The
queries are mutually recursive, since an index needs a value and a value needs its definitions. A cyclic query
evaluates to Unknown.
"""
