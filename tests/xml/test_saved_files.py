"""Models in different encodings and layouts, and files that are not models."""

import os
import re
import stat

import pytest

import bmllint
from tests.conftest import VALID, read_valid_model

TEXT = read_valid_model("hand-mlp").replace("North", "Süd")


def encode_with_declaration(text, encoding):
    return text.replace("UTF-8", encoding).encode(encoding)


def transform_rows(text, change):
    return re.sub(r'(?<=vals=")[^"]*', lambda match: change(match[0]), text)


SERIALIZERS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: encode_with_declaration(text, "UTF-16"),
    "utf-16 be": lambda text: ("\ufeff" + text.replace("UTF-8", "UTF-16")).encode("utf-16-be"),
    "utf-16 under a utf-8 declaration": lambda text: text.encode("utf-16"),
    "latin-1": lambda text: encode_with_declaration(text, "ISO-8859-1"),
    "windows-1252": lambda text: encode_with_declaration(text, "windows-1252"),
    "no declaration": lambda text: text.partition("\n")[2].encode(),
    "one line": lambda text: re.sub(r"\n\t*", "", text).encode("utf-8-sig"),
    "attribute per line": lambda text: re.sub(r' (\w+_\w+)="', r'\n  \1 = "', text).encode(),
    "single quotes": lambda text: text.replace('"', "'").encode(),
    "comments": lambda text: text.replace(">\n", '><!-- <Row1 a="ü>"/> --><?pi <x> ?>\n').encode(),
    "long comment first": lambda text: text.replace("<MLlib", f"<!-- {'<a> ' * 5000} -->\n<MLlib", 1).encode(),
    "long closing tags": lambda text: re.sub(r"<(\w+)([^<]*)/>", r"<\1\2>\n</\1 >", text).encode(),
    "wrapped rows": lambda text: transform_rows(text, lambda row: "\n" + row.replace(",", " ,\n\t") + " ").encode(),
    "signs and exponents": lambda text: (
        text.replace('"1,-1,0.5"', '"+1.,-10E-1,.5"').replace('rows="3"', 'rows=" +03"').encode()
    ),
    "schema hint": lambda text: text.replace(
        "<MLlib_XML_File>",
        '<MLlib_XML_File xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="no.xsd">',
    ).encode(),
    "past line 65,535": lambda text: text.replace("<CustomAttributes", "\n" * 70_000 + "<CustomAttributes").encode(),
}


@pytest.mark.parametrize("form", SERIALIZERS)
def test_serialization_does_not_change_findings_or_values(write, form):
    path = write("m.xml", SERIALIZERS[form](TEXT))
    assert bmllint.check(path.parent, vectors=VALID / "hand-mlp.vectors.csv") == []
    assert bmllint.load(path).attribute("Line/Plant") == "Süd"


def decode_file(data):
    if data[:2] in (b"\xff\xfe", b"\xfe\xff"):
        return data.decode("utf-16")
    return data.decode("latin-1" if b"\xfc" in data else "utf-8-sig")


@pytest.mark.parametrize("form", SERIALIZERS)
def test_lines_and_columns_are_right(write, form):
    data = SERIALIZERS[form](TEXT.replace("0.5,2,-1", "0.5,oops,-1").replace("int64_Axis", "Axle"))
    lines = re.split(r"\r\n|\r|\n", decode_file(data))
    positions = [(finding.line, finding.column) for finding in bmllint.check(write("m.xml", data))]
    assert positions == [
        (n, line.index(word) + 1) for word in ("Axle", "oops") for n, line in enumerate(lines, 1) if word in line
    ]


@pytest.mark.parametrize("form", SERIALIZERS)
def test_fix_keeps_every_other_byte(cli, write, form):
    damaged = TEXT.replace("Auxiliary", "Auxilliary").replace("Parameters", "Paramaters").replace("RELU", "relu")
    damaged = damaged.replace("<Line ", "<Line\xa0").replace("int64_numInput", "numInput").replace('"true"', '"True"')
    expected = SERIALIZERS[form](TEXT)
    if form == "attribute per line":
        expected = expected.replace(b"<Line\n  str_Plant = ", b"<Line str_Plant=").replace(
            b"\n  int64_numInputNeurons = ", b" int64_numInputNeurons="
        )
    path = write("m.xml", SERIALIZERS[form](damaged))
    assert cli("check", path, "--fix").code == 0
    assert path.read_bytes() == expected


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"3.1.230217.0"/>', '"3.1.230217.0/>'),
        ('"3.1.230301.0"', '"3.1.230301.0'),
        ('"3.1.230301.0"', "\u201c3.1.230301.0\u201d"),
        ('"3.1.230301.0"', '"3.1.230301.0\u201c'),
        ("<Parameters", "<Paramaters"),
        ("</Parameters", "</Paramaters"),
        ("<Row2", "<row2"),
        ('arrfp32_vals="0.5,2,-1"', 'fp32_vals="0.5,2,-1"'),
        ("<?xml", "\n <?xml"),
        ('"1.0" encoding', '"1.0"\xa0encoding'),
    ],
)
def test_unambiguous_error_is_fixed(cli, write, old, new):
    path = write("m.xml", TEXT.replace(old, new))
    path.chmod(0o640)
    mode = stat.S_IMODE(path.stat().st_mode)
    preview = cli("check", path, "--diff")
    assert preview.code == 1
    assert "\n+++ " in preview.out
    assert path.read_bytes() == TEXT.replace(old, new).encode()
    assert cli("check", path, "--fix").code == 0
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (TEXT.encode(), mode)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('numNeurons="3"', 'numNeurons="4"'),
        ("0.5,2,-1", "0.5,\xa02,-1"),
        ('"0.5,2,-1"', '"0.5,2,-1'),
        ('fp64_scalings="10"', 'fp64_scalings="10,5"'),
        ('arrfp32_vals="0.5', 'arrfp64_vals="0.5'),
        ("ACT_FN_RELU", "ACT_FN_GELU"),
        ("<Row3", "<Row4"),
        ('"bmllint corpus"', '"bmllint corpus'),
    ],
)
def test_fix_never_guesses(cli, write, old, new):
    path = write("m.xml", TEXT.replace(old, new))
    assert cli("check", path, "--fix").code == 1
    assert path.read_bytes() == TEXT.replace(old, new).encode()


def test_fix_leaves_spaces_inside_values_and_ignored_rules_alone(cli, write):
    clean = TEXT.replace("Süd", "\u201eSüd\xa01\u201c")
    path = write("m.xml", clean.replace("<Line ", "<Line\xa0").replace("\t<PTI", "\xa0<PTI"))
    assert cli("check", path, "--fix", "--ignore", "stray-text").code == 0
    assert path.read_bytes() == clean.replace("\t<PTI", "\xa0<PTI").encode()
    assert cli("check", path, "--fix").code == 0
    assert path.read_bytes() == clean.replace("\t<PTI", " <PTI").encode()


@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links")
def test_fix_follows_a_symlink(cli, write, tmp_path):
    target = write("real/m.xml", TEXT.replace("Auxiliary", "Auxilliary"))
    (tmp_path / "link.xml").symlink_to(target)
    assert cli("check", "link.xml", "--fix").code == 0
    assert (tmp_path / "link.xml").is_symlink()
    assert target.read_bytes() == TEXT.encode()


def find_line(text):
    return TEXT[: TEXT.index(text)].count("\n") + 1


@pytest.mark.parametrize(
    ("content", "cause", "line"),
    [
        ("", "empty", 1),
        ("\ufeff \r\n", "empty", 1),
        (b"\0" * 5000, "empty", 1),
        ("version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer", 1),
        (b"$MLlib_BML$\0\x01\x02", "binary .bml", 1),
        ('{"weights": []}', "not XML", 1),
        (TEXT.encode("cp1252"), 'Windows-1252 (ANSI), where that is "ü"', find_line("Süd")),
        (TEXT.replace("UTF-8", "US-ASCII"), "byte 0xC3 is not US-ASCII", find_line("Süd")),
        (TEXT.replace("UTF-8", "UTF-16"), "saved as UTF-8", 1),
        (TEXT + "\0" * 512, "zero byte", TEXT.count("\n") + 1),
        (encode_with_declaration(TEXT + "\0" + TEXT, "UTF-16"), "zero byte", TEXT.count("\n") + 1),
        (TEXT.replace("Süd", "S\0d"), "zero byte", find_line("Süd")),
        (TEXT.replace("\t\t\t<PTI", "<<<<<<< HEAD\n\t\t\t<PTI"), "merge conflict", find_line("<PTI")),
        ("<<<<<<< HEAD\n" + TEXT, "merge conflict", 1),
        (TEXT.replace("<PTI ", "<PTI\xa0"), "no-break space (U+00A0)", find_line("<PTI")),
        (TEXT.replace('"', "\u201d"), "typographic quote", 1),
        (TEXT[TEXT.index("<Parameters") :], "fragment", 1),
        ('<Configuration int_numLayers="2"/>', "fragment", 1),
        ('\ufeff{\n  "MLlib_JSON_File": {"MachineLearningModel": {}}}', "TF3820", 1),
        (
            TEXT.replace("<Line ", '<Line str_Größe="1" ').replace("</Parameters>", ""),
            "never closed",
            find_line("<Par"),
        ),
        (TEXT.replace("<Line ", '<Line str_温度="1" ')[:-30], "ends inside the tag </Mach", TEXT.count("\n") - 1),
        (TEXT[:20], "truncated", 1),
        (TEXT[:46], "truncated", 1),
        (TEXT[: TEXT.index("0.5,2") + 3], "truncated", find_line("0.5,2")),
        (TEXT[: TEXT.index("</Parameters>")], "truncated: it ends inside <Parameters>", find_line("</Parameters>") - 1),
        (TEXT.replace('"0.5,2,-1"/>', '"0.5,2,-1">'), "<Row2> is never closed", find_line("<Row2")),
        (TEXT.replace("<MLlib_XML_File>", '<MLlib_XML_File xmlns="urn:x">'), "namespace", 2),
        (TEXT.replace("<MLlib", '<!DOCTYPE x [<!ENTITY e SYSTEM "secret.txt">]><MLlib', 1), "DOCTYPE", 2),
        (TEXT.replace("<MLlib", "<!DOCTYPE x><MLlib", 1).encode("utf-16"), "DOCTYPE", 2),
    ],
    ids=lambda value: value if isinstance(value, str) and 0 < len(value) < 20 and value.isascii() else "",
)
def test_a_damaged_file_is_never_skipped_and_its_cause_is_named(cli, write, content, cause, line):
    write("models/m.xml", content)
    write("models/z.xml", TEXT)
    run = cli("check", "models", "--skip-non-models", "--format", "json")
    [finding] = run.findings
    assert (run.code, finding["line"], run.json["summary"]["engines"]) == (1, line, 1)
    assert cause in finding["message"]


def test_plcopen_xml_is_skipped_in_a_directory_and_explained_when_named(cli, write):
    write("m.xml", TEXT)
    write("m_plcopen.xml", '<project xmlns="http://www.plcopen.org/xml/tc6_0200"><types/></project>')
    assert cli("check", ".").code == 0
    run = cli("check", "m_plcopen.xml")
    assert run.code == 1
    assert "PLCopen XML" in run.out


def build_nested_model(levels):
    return TEXT.replace("<Line ", "<A>" * levels + '<B str_x="y"/>' + "</A>" * levels + "<Line ")


def test_a_hundred_levels_of_custom_attributes_work(write):
    path = write("m.xml", build_nested_model(100))
    assert bmllint.check(path) == []
    assert bmllint.load(path).attribute("A/" * 100 + "B/x") == "y"
    assert [finding.rule for finding in bmllint.check(write("m.xml", build_nested_model(496)))] == ["TYP011"]


@pytest.mark.parametrize("levels", [497, 2000, 200_000])
@pytest.mark.parametrize("tag", ["<A>", '<A str_größe="/>">'])
def test_the_first_element_past_the_depth_limit_is_rejected(write, levels, tag):
    text = build_nested_model(levels).replace("<A>", tag)
    [finding] = bmllint.check(write("m.xml", text))
    line = text.splitlines()[finding.line - 1]
    # Three levels of the format enclose the custom attributes.
    assert (finding.rule, line[: finding.column - 2].count(tag)) == ("XML004", 497)


def test_custom_elements_may_reuse_schema_tag_names(write):
    custom_elements = '<Parameters arrint8_x="1,-128" int16_y="5"><WeightMatrix str_rows="many"/></Parameters><Line '
    assert bmllint.check(write("m.xml", TEXT.replace("<Line ", custom_elements))) == []


def test_findings_past_the_limit_are_counted(cli, write):
    path = write("m.xml", TEXT.replace("<Line ", "<Line " + "".join(f'a{n}="1" ' for n in range(5000))))
    run = cli("check", path, "--format", "json")
    assert (len(run.findings), run.json["files"][0]["omitted"]) == (10, {"TYP001": 4990})
    assert run.json["summary"]["errors"] == 5000
    assert "4,990 more findings of TYP001" in cli("check", path).out
    assert "4,990 more findings" in cli("check", path, "--format", "github").out


def test_an_excerpt_shows_only_the_invalid_item(cli, write):
    path = write("m.xml", TEXT.replace('"-1,1"', '"' + "0.125," * 200_000 + "oops" + ",0.125" * 50 + '"'))
    text = cli("check", path).out
    assert len(text) < 1000
    assert "value 200,001 of 200,051" in text
    source, marker = (line for line in text.splitlines() if " | " in line)
    assert source.index("oops") == marker.index("^^^^")


def test_a_file_past_the_size_limit_is_rejected_unread(cli, write):
    path = write("m.xml", TEXT)
    os.truncate(path, 1_000_000_001)
    run = cli("check", path)
    assert run.code == 2
    assert "limit of 1,000 MB" in run.out


PCA = """<MLlib_XML_File><MachineLearningModel modelName="pca" defaultEngine="pca_fp64_engine">
<Configuration int_components="2"/>
<Parameters str_engine="pca_fp64_engine"><ModelInfo int_x="1"/><Basis><Line1 arrfp64_v="1,2"/></Basis></Parameters>
</MachineLearningModel></MLlib_XML_File>"""


def test_an_unsupported_family_gets_a_warning_and_all_common_checks(cli, write):
    run = cli("check", write("m.xml", PCA), "--format", "json")
    assert (run.code, run.rules) == (0, ["MOD005"])
    assert "Configuration and Parameters" in run.json["files"][0]["unchecked"][0]
    assert cli("check", "m.xml", "--vectors", VALID / "axis.vectors.csv").code == 1
    assert cli("eval", "m.xml").code == 2
    assert cli("check", write("m.xml", PCA.replace("1,2", "1,nan")), "--format", "json").rules == ["TYP007", "MOD005"]


@pytest.mark.parametrize(
    ("name", "old", "new", "rule"),
    [
        ("hand-trees", '"NONE"', '"LOGISTIC"', "MOD005"),
        ("hand-trees", '"NONE"', '"none"', "TAG012"),
        ("hand-svc", '"false"', '"true" arrfp64_probA="1,2,3"', "MOD005"),
        ("hand-svc", "support_vector_machine", "pca", "MOD001"),
    ],
)
def test_an_unsupported_variant_is_distinguished_from_a_mistake(write, name, old, new, rule):
    assert [finding.rule for finding in bmllint.check(write("m.xml", read_valid_model(name).replace(old, new)))] == [
        rule
    ]


def test_an_unsupported_family_must_still_name_its_engine(cli, write):
    for old, new, rule in [
        ('Engine="pca_fp64', 'Engine="other', "MOD004"),
        (' str_engine="pca_fp64_engine"', "", "TAG002"),
    ]:
        assert cli("check", write("m.xml", PCA.replace(old, new)), "--format", "json").rules == [rule, "MOD005"]
