"""Tests of the import graph that import-linter's layer contracts do not cover."""

import ast
from graphlib import TopologicalSorter

from tests.conftest import ROOT


def build_import_graph(*packages):
    """Map each module of `packages` to the modules that it imports, lazy and TYPE_CHECKING imports included."""
    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for package in packages
        for path in (ROOT / package).rglob("*.py")
    }
    graph = {module: set() for module in paths}
    for module, path in paths.items():
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                graph[module].update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                parents = path.relative_to(ROOT).parts[: -node.level] if node.level else ()
                base = ".".join(filter(None, [*parents, node.module]))
                names = (f"{base}.{alias.name}" for alias in node.names)
                graph[module].update(name if name in paths else base for name in names)
    return graph


def test_source_has_no_import_cycle():
    assert "bmllint.cli.main" in list(TopologicalSorter(build_import_graph("bmllint", "rules")).static_order())


def test_tests_do_not_import_benchmarks():
    graph = build_import_graph("tests")
    assert [module for module, names in graph.items() if any(name.startswith("benchmarks") for name in names)] == []
