"""Generates the Structured Text that calls a model, and its TcUnit suite."""
