"""Writes the scalers of an ONNX source into an XML file that lacks them."""

from collections.abc import Sequence

from bmllint.comparison.onnx.results import MissingScaler
from bmllint.diagnostics.finding import Edit
from bmllint.families.xml_model import Model
from bmllint.xml.insertion import append_children, insert_before, wrap_lines
from bmllint.xml.source_map import SourceMap


def create_insertion(source: SourceMap, model: Model, scalers: Sequence[MissingScaler]) -> Edit:
    """Return one edit that inserts all `scalers`, with the parent elements that `model` lacks."""
    lines = [_format_transformation(scaler) for scaler in scalers]
    if model.output_transformation:
        return insert_before(source, model.output_transformation, lines)
    if model.io_modification:
        return append_children(source, model.io_modification, lines)
    lines = wrap_lines("IOModification", lines)
    if model.auxiliary:
        return append_children(source, model.auxiliary, lines)
    return insert_before(source, model.configuration, wrap_lines("AuxiliarySpecifications", lines))


def _format_transformation(scaler: MissingScaler) -> str:
    scalings, offsets = (",".join(map(repr, (values + 0.0).tolist())) for values in scaler.scaling)
    prefix = "arrfp64" if len(scaler.scaling.scalings) > 1 else "fp64"
    return (
        f'<{scaler.direction.title()}Transformation str_type="SCALED_OFFSET" '
        f'{prefix}_offsets="{offsets}" {prefix}_scalings="{scalings}"/>'
    )
