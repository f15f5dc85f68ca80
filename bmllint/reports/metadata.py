"""Formats model metadata for `info`, `diff` and the HTML report."""

from collections.abc import Iterator

from bmllint.core.formatting import format_count, format_value, quote_text, truncate_text
from bmllint.model.metadata import AttributeMetadata, EngineMetadata, ModelMetadata

_PLC_TYPES = {"fp32": "REAL", "fp64": "LREAL"}


def format_metadata_rows(metadata: ModelMetadata) -> list[tuple[str, str]]:
    """Return (label, truncated text) rows for `metadata`, excluding the engines."""
    return [
        (label, truncate_text(text, 4000 if label.endswith("names") else 240))
        for label, text in _iter_rows(metadata)
        if text
    ]


def _iter_rows(metadata: ModelMetadata) -> Iterator[tuple[str, str | None]]:
    yield "Name", metadata.name
    yield "Description", metadata.description
    yield "Author", metadata.author
    yield "Tags", metadata.tags
    yield "Family", metadata.family_title or (quote_text(metadata.model_name) if metadata.model_name else "unknown")
    yield "Architecture", "its layout is not known to bmllint" if metadata.unknown_layout else metadata.architecture
    classes = metadata.graph_labels
    if metadata.class_labels:
        numbers = classes.numbers if classes.words else metadata.class_labels
        labels = f"; a class label: {classes.format_labels(numbers, max_count=10)}"
    else:
        labels = f"; scores of the labels {classes.format_labels(classes.numbers, 'and', 10)}" * bool(classes.numbers)
    for direction, size, note in (("Inputs", metadata.inputs, ""), ("Outputs", metadata.outputs, labels)):
        yield direction, ("unknown" if size is None else f"{size:,}") + note
    for direction, names in (("Input", metadata.input_names), ("Output", metadata.output_names)):
        yield f"{direction} names", ", ".join(f"{index}: {name}" for index, name in enumerate(names))
    if metadata.needs_fp32_inputs:
        yield "Data type", "REAL (fp32) is recommended: the vectors agree only with inputs rounded to fp32"
    elif metadata.data_type:
        yield "Data type", f"{_PLC_TYPES[metadata.data_type]} ({metadata.data_type}) is preferred"
    for direction, transformation in (
        ("Input", metadata.input_transformation),
        ("Output", metadata.output_transformation),
    ):
        formula = "x * {} + {}".format(*(format_value(values, 4) for values in transformation or (None, None)))
        yield f"{direction} scaling", formula if transformation else "none"
    yield "Model version", metadata.model_version
    yield "Producer", " ".join(filter(None, [metadata.producer, metadata.producer_version]))
    yield "Needs runtime", f"{metadata.required_version} or later" if metadata.required_version else "no version stated"
    yield "Licence", "TF3800, which TF3810 includes" if metadata.licence == "TF3800" else metadata.licence
    if metadata.parameters is not None and metadata.memory_bytes is not None and metadata.multiply_adds is not None:
        merged = len(metadata.engines) > 1
        yield "Parameters", f"{metadata.parameters:,}{' in all' * merged}, taking {format_size(metadata.memory_bytes)}"
        yield "Per prediction", "up to " * merged + format_count(metadata.multiply_adds, "multiply-add")


def format_engine_cells(engine: EngineMetadata, metadata: ModelMetadata) -> tuple[str, str, str]:
    """Return the ID, reference and architecture of `engine` as text."""
    fallback = "layout not known" if metadata.unknown_layout else "cannot be evaluated"
    reference = quote_text(engine.reference) if engine.reference else "no reference"
    return (
        "no ID" if engine.id is None else f"ID {engine.id}",
        reference,
        truncate_text(engine.architecture or fallback, 100),
    )


def format_attribute_cells(attribute: AttributeMetadata) -> tuple[str, str, str, str]:
    """Return the path, type, value and getter of `attribute` as text."""
    path, type_name = truncate_text(attribute.path, 100), truncate_text(attribute.type, 20)
    return path, type_name, format_value(attribute.value), attribute.getter or "no getter"


def format_size(size: int) -> str:
    if size < 1000:
        return format_count(size, "byte")
    return f"{size / 1e3:.1f} kB" if size < 999_950 else f"{size / 1e6:,.1f} MB"
