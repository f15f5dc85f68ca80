"""Rules that check the sections of a model file against each other."""
