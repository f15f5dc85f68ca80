"""Generators and oracles for tests and benchmarks."""
