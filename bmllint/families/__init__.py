"""One package per model family. Each implements `bmllint.model.family.Family` and is listed in `registry`."""
