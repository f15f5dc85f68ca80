"""The settings of all models that a PLC program may load."""

from contextlib import suppress

from bmllint.config.settings import Settings
from bmllint.core.errors import UsageError
from bmllint.core.filesystem import make_relative_path
from bmllint.workspace.workspace import Workspace


def collect_model_settings(directory: str, workspace: Workspace) -> dict[str, Settings]:
    """Return the settings of each XML file, and each ONNX source of a .bml, under `directory` that is not excluded.

    A file with an invalid configuration is omitted: only a run that checks it reports that error.
    """
    settings_by_path = {}
    for path in workspace.list_files(directory):
        is_loadable = path.lower().endswith(".xml") or workspace.find_binary_twin(path)
        if is_loadable and not workspace.is_excluded(path := make_relative_path(path)):
            with suppress(UsageError):
                settings_by_path[path] = workspace.get_settings(path)
    return settings_by_path
