"""Static analysis of the PLC program that loads a model.

`syntax` parses it, `analysis` evaluates the arguments of its calls, and `call_sites` defines the result.
"""
