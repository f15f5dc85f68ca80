"""Validator and linter for Beckhoff ML XML. See docs/python-api.md and docs/plugins.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bmllint.core.version import VERSION

__version__ = VERSION

# Names load on first use, so that the command starts without numpy.
_MODULES = {
    "api.functions": "check diff",
    "api.preparation": "PreparedModel prepare",
    "model_diff.result": "Difference",
    "core.errors": "BmllintError TableError UsageError",
    "diagnostics.errors": "ModelError",
    "diagnostics.finding": "Edit Evidence Finding Location Severity rename set_value ReportedFinding",
    "linter.context": "Context",
    "linter.registry": "rule",
    "verification.result": "Bounds OutputBounds",
    "model.declaration": "AnyModel Distributor",
    "families.xml_model": "Model",
    "model.engine": "Engine",
    "families.mlp.declaration": "Mlp",
    "families.mlp.engine": "MlpEngine",
    "families.svm.declaration": "Svm",
    "families.svm.engine": "SvmEngine",
    "families.trees.declaration": "Trees",
    "families.trees.engine": "TreeEngine",
    "families.tree_classifier.declaration": "TreeClassifier",
    "families.tree_classifier.engine": "TreeClassifierEngine",
    "families.pca.engine": "PcaEngine",
    "families.kmeans.engine": "KMeansEngine",
    "model.parameters": "Parameters",
    "model.matrix": "Matrix",
    "vectors.writer": "write_vectors",
    "api.loaded_model": "LoadedModel load",
    "xml.custom_attributes": "CustomAttribute",
    "xml.node": "Node",
}
_MODULE_BY_NAME = {name: module for module, names in _MODULES.items() for name in names.split()}

if TYPE_CHECKING:
    from bmllint.api.functions import check, diff
    from bmllint.api.loaded_model import LoadedModel, load
    from bmllint.api.preparation import PreparedModel, prepare
    from bmllint.core.errors import BmllintError, TableError, UsageError
    from bmllint.diagnostics.errors import ModelError
    from bmllint.diagnostics.finding import (
        Edit,
        Evidence,
        Finding,
        Location,
        ReportedFinding,
        Severity,
        rename,
        set_value,
    )
    from bmllint.families.kmeans.engine import KMeansEngine
    from bmllint.families.mlp.declaration import Mlp
    from bmllint.families.mlp.engine import MlpEngine
    from bmllint.families.pca.engine import PcaEngine
    from bmllint.families.svm.declaration import Svm
    from bmllint.families.svm.engine import SvmEngine
    from bmllint.families.tree_classifier.declaration import TreeClassifier
    from bmllint.families.tree_classifier.engine import TreeClassifierEngine
    from bmllint.families.trees.declaration import Trees
    from bmllint.families.trees.engine import TreeEngine
    from bmllint.families.xml_model import Model
    from bmllint.linter.context import Context
    from bmllint.linter.registry import rule
    from bmllint.model.declaration import AnyModel, Distributor
    from bmllint.model.engine import Engine
    from bmllint.model.matrix import Matrix
    from bmllint.model.parameters import Parameters
    from bmllint.model_diff.result import Difference
    from bmllint.vectors.writer import write_vectors
    from bmllint.verification.result import Bounds, OutputBounds
    from bmllint.xml.custom_attributes import CustomAttribute
    from bmllint.xml.node import Node
else:
    __all__ = list(_MODULE_BY_NAME)

    def __getattr__(name: str) -> Any:
        if name not in _MODULE_BY_NAME:
            raise AttributeError(f"module 'bmllint' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f".{_MODULE_BY_NAME[name]}", __name__), name)
        return value
