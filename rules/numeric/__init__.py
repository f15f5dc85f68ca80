"""Rules that need only a model's parameters."""
