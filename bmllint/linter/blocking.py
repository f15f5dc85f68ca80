"""Attributes findings to engines by location, and determines which engines the blocking ones prevent."""

from collections.abc import Iterable, Iterator

from bmllint.diagnostics.finding import Location
from bmllint.families.xml_model import Model
from bmllint.linter.checker import PendingFinding
from bmllint.model.declaration import AnyModel
from bmllint.model.parameters import Parameters
from bmllint.xml.tree import Element

ALL_ENGINES = "every engine"
_NO_ENGINE = "no engine"


def group_blocking_findings(
    model: AnyModel, findings: Iterable[PendingFinding]
) -> dict[Parameters | str, list[PendingFinding]]:
    """Group the blocking findings by the engine that they block.

    A finding inside a Parameters element blocks that engine, one in metadata blocks none, and any other blocks all.
    """
    blocking = [entry for entry in findings if entry.rule.blocking]
    if not blocking:
        return {}
    if not isinstance(model, Model):  # an ONNX graph has one engine
        return {ALL_ENGINES: blocking}
    by_scope: dict[Parameters | str, list[PendingFinding]] = {}
    for entry, scope in _iter_scopes(model, blocking):
        by_scope.setdefault(scope, []).append(entry)
    return by_scope


def attribute_to_engines(model: Model, findings: Iterable[PendingFinding]) -> list[PendingFinding]:
    """Set the engine label of each finding that is located inside a Parameters element."""
    return [
        entry if entry.engine or isinstance(scope, str) else entry._replace(engine=model.format_engine_label(scope))
        for entry, scope in _iter_scopes(model, findings)
    ]


def _iter_scopes(model: Model, findings: Iterable[PendingFinding]) -> Iterator[tuple[PendingFinding, Parameters | str]]:
    scopes: dict[Element | None, Parameters | str] = {None: ALL_ENGINES}
    scopes |= {parameters.node.element: parameters for parameters in model.parameters}
    scopes |= {node.element: _NO_ENGINE for node in (model.custom, model.pti, model.description) if node}
    for entry in findings:
        location = entry.finding.place
        element = location.element if isinstance(location, Location) else None
        visited = []
        while element is not None and element not in scopes:
            visited.append(element)
            element = element.getparent()
        scopes |= dict.fromkeys(visited, scopes[element])
        yield entry, scopes[element]
