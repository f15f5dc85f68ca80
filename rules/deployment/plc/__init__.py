"""Rules that check a model against the source of the PLC program that loads it."""
