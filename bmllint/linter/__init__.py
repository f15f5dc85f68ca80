"""The rule registry, the checker, and the pipeline that checks one model."""
