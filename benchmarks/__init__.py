"""Benchmarks: speed compared with other tools, false positives, soundness and fuzzing."""
