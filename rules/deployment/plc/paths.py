"""Rules on the path from which a program loads its model, and on unreadable source."""

import os
import re

from bmllint import Finding, rule
from bmllint.plugin import format_suggestion, quote_text
from bmllint.plugin.plc import MissingModel, TruncatedPath, UnloadablePath, UnreadableSource

from ...common import ERROR, INFERRED, MANUAL, OBSERVED, WARNING, Findings

_MAX_STRING_LENGTH = 255  # the capacity of T_MaxString and of MlModelFilepath


def _get_file_name(fault: MissingModel | UnloadablePath) -> str:
    return re.split(r"[\\/]", fault.path.tail)[-1]


@rule("PLC019", "path-cut", ERROR, evidence=OBSERVED)
def check_path_cut(fault: TruncatedPath) -> Findings:
    """The model's path must fit every string that it passes through.

    Why: A longer string is truncated without any error, and Configure then finds no file. A plain STRING holds 80
    characters.
    Example: sPath : STRING := a path of 84 characters
    Cure: Declare the variable as STRING(255) or T_MaxString, or shorten the path.
    """
    variable_name, capacity, length, origin = fault.cut
    message = (
        f"the path for {fault.instance} has {'' if fault.path.is_whole else 'at least '}{length:,} characters "
        f"in {variable_name}, which holds {capacity}; the rest is cut off"
    )
    help_text = (
        f"declare {variable_name} as STRING(255)"
        if origin and length <= _MAX_STRING_LENGTH
        else "shorten the path to 255 characters"
    )
    yield Finding(message, fault.path.place, [*([origin] if origin else []), *fault.path.origins[:1]], help_text)


@rule("PLC020", "model-missing", ERROR, evidence=INFERRED)
def check_model_missing(missing: MissingModel) -> Findings:
    """A model that the program loads from one of the repository's model directories must exist.

    Why: The model was probably renamed or removed, so Configure would fail or load an old copy.
    Example: 'C:\\Boot\\models\\force_v2.xml', while models/ holds only force.xml
    Cure: Correct the path, or add the model.
    """
    if missing.sibling_models:
        name, directory = _get_file_name(missing), os.path.dirname(missing.sibling_models[0]) or os.curdir
        hint = format_suggestion(name, map(os.path.basename, missing.sibling_models), 0.6)
        message = (
            f"{missing.instance} loads {quote_text(name, 120)}, but the directory {directory} has no such model{hint}"
        )
        yield Finding(message, missing.path.place, missing.path.origins, "correct the path, or add the model")


@rule("PLC021", "model-elsewhere", WARNING, evidence=INFERRED)
def check_model_elsewhere(missing: MissingModel) -> Findings:
    """A model that the program loads should be in the repository.

    Why: The calls cannot be checked without it. It may reach the controller in another way, so this is no error.
    Example: 'D:\\Recipes\\current.xml'
    Cure: Add the model. If the repository has it under another name, link it with plc-instances.
    """
    if not missing.sibling_models:
        name = _get_file_name(missing)
        message = (
            f"{missing.instance} loads {quote_text(name, 120)}, which is not in the repository; "
            "its calls are not checked against it"
        )
        help_text = (
            f'add the model, or write plc-instances = ["{missing.instance}"] in the [[models]] table of its copy'
        )
        yield Finding(message, missing.path.place, missing.path.origins, help_text)


@rule("PLC022", "unreadable-source", WARNING, evidence=INFERRED)
def check_unreadable_source(source: UnreadableSource) -> Findings:
    """A PLC file that may hold a call of a model must be readable.

    Why: The calls in it are not checked, so a model that does not fit them could pass.
    Example: a merge conflict in MAIN.TcPOU
    Cure: Repair the file, so that TwinCAT can compile it.
    """
    name = os.path.basename(source.place.path)
    message = f"{name} cannot be read: {source.reason}; the calls of a model in it are not checked"
    help_text = "leave the project out with plc, and state the counts in a [[models]] table"
    yield Finding(
        message,
        source.place,
        help=help_text if source.is_past_limit else "repair the file, so that TwinCAT can compile it",
    )


@rule("PLC023", "path-file-type", ERROR, evidence=MANUAL)
def check_path_file_type(fault: UnloadablePath) -> Findings:
    """MlModelFilepath must name an .xml or a .bml file.

    Why: FB_MllPrediction loads no other file, so Configure fails.
    Example: 'C:\\Boot\\models\\force.xlm'
    Cure: Correct the file name.
    """
    if fault.suffix != ".onnx":
        name = quote_text(_get_file_name(fault), 120)
        message = f"{fault.instance} loads {name}, which is neither an .xml nor a .bml file"
        help_text = "end the path with the model's file name, including .xml or .bml"
        if fault.suffix == ".json":
            help_text = "FB_MllPrediction loads only .xml and .bml files; a .json file is for FB_MlSvrPrediction"
        yield Finding(message, fault.path.place, fault.path.origins, help_text)


@rule("PLC024", "path-to-onnx", ERROR, evidence=MANUAL)
def check_path_to_onnx(fault: UnloadablePath) -> Findings:
    """MlModelFilepath must name the converted model, not its ONNX source.

    Why: FB_MllPrediction cannot load an ONNX file, so Configure fails.
    Example: 'C:\\Boot\\models\\force.onnx'
    Cure: Convert the model with Beckhoff's Model Manager, and load the .xml or .bml file.
    """
    if fault.suffix == ".onnx":
        name = quote_text(_get_file_name(fault), 120)
        message = f"{fault.instance} loads {name}, but FB_MllPrediction cannot load an ONNX file"
        help_text = "convert it with Beckhoff's Model Manager, and load the .xml or .bml file"
        yield Finding(message, fault.path.place, fault.path.origins, help_text)
