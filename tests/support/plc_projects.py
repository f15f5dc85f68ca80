"""Small repositories with a PLC project and models of known sizes."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from corpus.plc_writer import build_pou, build_project
from corpus.xml_writer import build_mlp, build_trees, render_document

REAL = "ETcMllDataType.E_MLLDT_FP32_REAL"
FORCE, WEAR = r"'C:\Boot\models\force.xml'", r"'C:\Boot\models\wear.xml'"
ATTRIBUTES = (
    '<CustomAttributes><Meta fp64_Gain="2" str_Plant="Verl" int64_Axis="3" arrfp64_Range="1,2,3,4"/></CustomAttributes>'
)


def make_mlp_xml(inputs, outputs, engines=1):
    random = np.random.default_rng(0)
    cores = [
        build_mlp([(random.normal(size=(outputs, inputs)), random.normal(size=outputs), "identity")])
        for _ in range(engines)
    ]
    text = render_document(*cores, **({"references": ["left", "right"]} if engines > 1 else {}))
    return text.replace("<AuxiliarySpecifications>", ATTRIBUTES + "<AuxiliarySpecifications>")


MODELS = {"models/force.xml": make_mlp_xml(4, 2), "models/wear.xml": make_mlp_xml(9, 2)}
FOREST = render_document(build_trees([([0.5, 1, 2], [k, 0, 0], [1, 0, 0], [2, 0, 0]) for k in range(4)], 4))


def render_predict(
    count="4", of="fb", data="ADR(aIn)", kind=REAL, out="ADR(aOut)", outputs="2", engine="0", caller="0"
):
    return f"{of}.Predict({data}, {count}, {kind}, {out}, {outputs}, {REAL}, {engine}, {caller});"


def render_load(path=FORCE, of="fb"):
    return f"{of}.stPredictionParameter.MlModelFilepath := {path}; {of}.Configure();"


BUFFERS = "aIn : ARRAY[1..16] OF REAL; aOut : ARRAY[1..2] OF REAL;"


def main(variables="", body="", *members, sections=""):
    return build_pou(f"PROGRAM MAIN\nVAR\n{variables}\nEND_VAR\n{sections}", body, *members)


def make_model_program(variables="", body="", *members, sections=""):
    """Return a MAIN program whose instance fb loads force.xml."""
    return main(
        f"fb : FB_MllPrediction; {BUFFERS}\n{variables}", f"{render_load()}\n{body}", *members, sections=sections
    )


def make_wrapper_block(name, sections="", body="", *members):
    """Return a function block that contains the instance fb."""
    return build_pou(f"FUNCTION_BLOCK {name}\n{sections}\nVAR fb : FB_MllPrediction; {BUFFERS} END_VAR", body, *members)


class PlcCheckResult(NamedTuple):
    rules: list
    findings: list
    text: str  # of the whole JSON report
    code: int


def save_files(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


def save_project(*sources, models=MODELS, directory="Plc"):
    save_files({**models, **{f"{directory}/{name}": text for name, text in build_project(*sources).items()}})


def run_plc_check(cli, *arguments):
    run = cli("check", *(arguments or ["."]), "--format", "json")
    assert run.out, run.err
    findings = [finding for finding in run.findings if finding["rule"].startswith(("PLC", "RUN"))]
    return PlcCheckResult([finding["rule"] for finding in findings], findings, run.out, run.code)


def fill_placeholders(sources, value):
    """Replace each § in `sources` with `value`."""
    return [(name, text.replace("§", str(value))) for name, text in sources]


def render_reference(title, namespace=None, parameters=(), company="Example", settings=""):
    """`parameters` are (list, constant, value) triples."""
    overrides = "".join(
        f'<Parameter ListName="{name}" xmlns="">\n<Key>{key}</Key>\n<Value>{value}</Value></Parameter>'
        for name, key, value in parameters
    )
    return (
        f'<PlaceholderReference Include="{title}"><DefaultResolution>{title}, * ({company})</DefaultResolution>'
        f"<Namespace>{namespace or title}</Namespace>{settings}<Parameters>{overrides}</Parameters>"
        "</PlaceholderReference>"
    )


def save_linked_project(title, *sources, references=()):
    """Save the project `title` of the company Example in a directory of that name."""
    files = build_project(*sources, name=title)
    additions = (
        f"<PropertyGroup><Title>{title}</Title><Company>Example</Company></PropertyGroup>"
        f"<ItemGroup>{''.join(references)}</ItemGroup></Project>"
    )
    files[f"{title}.plcproj"] = files[f"{title}.plcproj"].replace("</Project>", additions)
    save_files({**MODELS, **{f"{title}/{name}": text for name, text in files.items()}})
