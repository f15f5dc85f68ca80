"""File types, model discovery, and the dependencies between models and other files."""
