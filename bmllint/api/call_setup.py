"""Prepares one call of the Python API. No configuration or plugin is reused from an earlier call."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from bmllint.config.validators import parse_file_path, parse_with_label
from bmllint.core.filesystem import InMemoryFile
from bmllint.linter.registry import reset_plugins
from bmllint.workspace.workspace import Workspace

type PathLike = str | os.PathLike[str]
type ConfigArgument = PathLike | bool | None


def start_call(sources: Iterable[str | InMemoryFile], config: ConfigArgument, fields: Mapping[str, Any]) -> Workspace:
    """Reset the plugins and return a new workspace. `config=None` discovers configuration if a source is a path."""
    reset_plugins()
    fields = {key: value for key, value in fields.items() if key != "files"}  # not a setting; see CheckCall
    if config is None:
        config = any(isinstance(source, str) for source in sources)
    if isinstance(config, bool):
        return Workspace(fields, None if config else False)
    return Workspace(fields, parse_with_label("config", parse_file_path, config))
