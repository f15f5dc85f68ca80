import re
from itertools import permutations

import pytest

from bmllint.config.settings import Settings
from bmllint.runner.worker import CheckRunner, CheckTask
from tests.conftest import read_valid_model
from tests.support.fault_injection import inject_faults


def check_text(text):
    result = CheckRunner().check_model(CheckTask("model.xml", Settings(), text.encode()))
    assert not result.incomplete, result.findings
    return [finding for finding in result.findings if finding.severity != "info"]


@pytest.mark.parametrize("name", ["hand-mlp", "hand-svr", "hand-svc", "hand-trees", "merged-axes", "exporter-svc"])
def test_one_fault_gives_one_to_three_findings_on_its_line(name):
    for damage in inject_faults(read_valid_model(name)):
        findings = check_text(damage.text)
        if damage.what == "int64_inputDimension: = '3'":  # a spare input, which no tree tests, is no fault
            continue
        assert 1 <= len(findings) <= 3, (damage.what, findings)
        lines = [location.line for finding in findings for location in (finding, *finding.related)]
        assert damage.line is None or damage.line in lines, (damage.what, findings)


def test_independent_faults_all_appear_in_one_run():
    text = read_valid_model("hand-mlp")
    for old, new in [
        ("str_Plant", "Plant"),
        ("AuxiliarySpecifications", "AuxilliarySpecifications"),
        ("3.1.230217.0", "3.1"),
        ('"0.5,1.5"', '"0.5,1.5,2"'),
        ('numNeurons="1"', 'numNeurons="-1"'),
        ('numNeurons="3"', 'numNeurons="4"'),
        ("0.5,2,-1", "0.5,nan,-1"),
        ('"2,-3,4,0.125"', '"2,-3,4"'),
    ]:
        text = text.replace(old, new)
    rules = sorted(finding.rule for finding in check_text(text))
    assert rules == ["MAT002", "MLP003", "MOD006", "TAG007", "TAG011", "TYP001", "TYP007", "VER001"]


def test_a_broken_tree_hides_nothing_in_the_others():
    text = (
        read_valid_model("hand-trees")
        .replace("-1.5,1,2", "-1.5,x,2")
        .replace("1,0,3,0,0,2,0,4,0,0", "1,0,3,0,0,2,0,2,0,0")
    )
    assert sorted(f.rule for f in check_text(text.replace('"10,20,', '"11,20,'))) == ["TRE005", "TRE008", "TYP004"]


def test_a_fault_in_the_shared_configuration_is_one_finding():
    [finding] = check_text(read_valid_model("merged-axes").replace('numNeurons="3"', 'numNeurons="4"'))
    assert finding.message.startswith('engine 0 ("left") and 1 other: layer 1 has 3 rows')


def test_bias_flag_flipped_in_both_sections_is_one_finding():
    [finding] = check_text(read_valid_model("hand-mlp").replace('usesBias="true"', 'usesBias="false"'))
    assert finding.message == "usesBias is false, but every layer has a bias column"


@pytest.mark.parametrize("section", ["Configuration", "Parameters"])
@pytest.mark.parametrize(("host", "donor"), list(permutations(["hand-mlp", "hand-svc", "hand-trees"], 2)))
def test_section_from_another_family_gives_no_follow_up_findings(host, donor, section):
    pattern = re.compile(rf"<{section}[^>]*/>|<{section}.*</{section}>", re.DOTALL)
    findings = check_text(pattern.sub(pattern.search(read_valid_model(donor))[0], read_valid_model(host)))
    assert "MOD009" in [finding.rule for finding in findings]
    assert len(findings) <= 2, findings
