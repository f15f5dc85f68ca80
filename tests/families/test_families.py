"""Every registered family implements the Family protocol, and has its rules and XSD types."""

import pytest

from bmllint.families.registry import FAMILY_KEYS, load_families, load_xml_families
from bmllint.linter.pipeline import load_structure
from bmllint.linter.registry import load_rules
from bmllint.model.engine import OutputKind
from bmllint.xml.schema_model import load_element_spec
from corpus import xml_writer


def test_family_keys_match_the_registry():
    assert tuple(family.key for family in load_families()) == FAMILY_KEYS


@pytest.mark.parametrize("family", load_families(), ids=lambda family: family.key)
def test_family_has_rules_of_its_own(family):
    package = family.declaration_class.__module__.rpartition(".")[0]
    assert any(rule.subject.__module__.startswith(package) for rule in load_rules(()))


@pytest.mark.parametrize("family", load_xml_families(), ids=lambda family: family.key)
def test_xml_family_has_rules_for_its_declaration(family):
    assert family.declaration_class in {
        rule.subject for rule in load_rules(()) if rule.code.startswith(family.rule_prefix)
    }


@pytest.mark.parametrize("family", load_xml_families(), ids=lambda family: family.key)
def test_xml_family_has_xsd_types(family):
    assert load_element_spec(family.xsd_prefix + "Configuration").required
    assert "str_engine" in load_element_spec(family.xsd_prefix + "Parameters").attributes


@pytest.mark.parametrize(
    ("core", "key", "output_kind"),
    [
        (xml_writer.build_mlp([([[1]], [0], "identity")]), "mlp", OutputKind.VALUES),
        (xml_writer.build_mlp([([[1]], [0], "sigmoid")]), "mlp", OutputKind.SCORES),
        (xml_writer.build_mlp([([[1], [2]], [0, 0], "softmax")]), "mlp", OutputKind.SCORES),
        (xml_writer.build_svm("nu_regression", "linear", [[1.0]], [[1.0]], 0), "svm", OutputKind.VALUES),
        (xml_writer.build_trees([([0.0, 1.0, 2.0], [0, 0, 0], [1, 0, 0], [2, 0, 0])], 1), "trees", OutputKind.VALUES),
    ],
)
def test_engine_has_its_family_and_output_kind(core, key, output_kind):
    (engine,) = load_structure("model.xml", xml_writer.render_document(core).encode()).engines
    family = engine.family
    assert (family.key, engine.output_kind) == (key, output_kind)
    assert family.create_bounder(engine) and family.create_rounding_model(engine)
    assert not family.structures_differ(engine, engine)
    assert family.align_parameters(engine, engine).describe_architecture() == engine.describe_architecture()
