"""Rules that check a model against its evidence and its deployment."""
