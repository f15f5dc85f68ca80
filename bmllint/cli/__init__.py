"""The command-line interface. Each command has a module, which `main` lists and imports on demand."""
