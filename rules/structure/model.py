"""The model's name, its engine's type, and the transformations around it."""

from collections.abc import Iterator

from bmllint import Finding, Model, Node, rule
from bmllint.plugin import Dimension, format_count, format_list, quote_text

from ..common import ERROR, EXPORT_AGAIN, INFERRED, MANUAL, OBSERVED, WARNING, Findings, format_tag

_WITHOUT_DEFAULT_ENGINE = ("beckhoff mllib keras exporter", "beckhoff mllib matlab exporter")


@rule("MOD001", "model-name", ERROR, evidence=MANUAL)
def check_model_name(model: Model) -> Findings:
    """modelName must name the family of the engine.

    Why: It says how Configuration and Parameters are to be read. Letter case does not matter.
    Example: modelName="support_vector_machine" above an mlp_fp32_engine
    Cure: Use the name in the message. Your own name for the model belongs in ModelDescription.
    """
    actual = model.node.get("modelName")
    if model.family and actual is not None and actual.lower() != model.family.model_name:
        message = f'modelName is {quote_text(actual)}, but the engine is of the family "{model.family.model_name}"'
        yield Finding(
            message, model.node.at("modelName"), [(p.node.at("engine"), "the engine") for p in model.parameters[:1]]
        )


@rule("MOD002", "engine-type", ERROR, evidence=OBSERVED, blocking=True)
def check_engine_type(model: Model) -> Findings:
    """A known family must use its own engine type.

    Why: The engine type decides how the PLC computes the output.
    Example: str_engine="mlp_fp64_engine" under mlp_neural_network
    Cure: Export the model again.
    """
    if model.family is None or model.unsupported_layout:
        return
    for parameters in model.parameters:
        # MRG001 reports a name without "::" in a merged file.
        lacks_separator = model.distributor and parameters.merge_name is None
        if (
            parameters.full_name is not None
            and not lacks_separator
            and parameters.engine_type != model.family.engine_type
        ):
            needed = f'a {model.family.title} needs "{model.family.engine_type}"'
            message = f"the engine type is {quote_text(parameters.engine_type)}, but {needed}"
            yield Finding(message, parameters.node.at("engine"), [(model.node.at("modelName"), "the family")])


@rule("MOD003", "missing-default-engine", ERROR, evidence=MANUAL)
def check_missing_default_engine(model: Model) -> Findings:
    """defaultEngine is mandatory, except in files from the Keras and MATLAB exporters, which omit it.

    Why: The manual requires it to name the engine that is loaded.
    Example: <MachineLearningModel modelName="mlp_neural_network"> from any other producer
    Cure: Add defaultEngine with the engine's type.
    """
    if not model.node.name or model.node.has_attribute("defaultEngine"):
        return
    producer = model.pti.get("producer") if model.pti else ""
    if producer is not None and producer.strip().lower() not in _WITHOUT_DEFAULT_ENGINE:
        source = model.pti or model.auxiliary
        yield Finding(
            "<MachineLearningModel> is missing the attribute defaultEngine",
            model.node.at(),
            [(source.at("producer"), "only the Keras and MATLAB exporters may omit it")] if source else [],
            f'add defaultEngine="{model.family.engine_type}"' if model.family else None,
        )


@rule("MOD004", "default-engine", ERROR, evidence=MANUAL)
def check_default_engine(model: Model) -> Findings:
    """defaultEngine must name an engine of the file.

    Why: It names the engine that is loaded. In a merged file, the type, an engine or the distributor is accepted.
    Example: defaultEngine="svm_fp64_engine" above an mlp_fp32_engine
    Cure: Use the engine's type.
    """
    actual = model.node.get("defaultEngine")
    engines = [parameters for parameters in model.parameters if parameters.full_name is not None]
    if actual is None or not engines:
        return
    expected = model.family.engine_type if model.family and not model.unsupported_layout else engines[0].engine_type
    accepted = {expected, *(name for p in engines for name in (p.engine_type, p.full_name))}
    if model.distributor:
        accepted.add(model.distributor.node.get("distributor"))
    if actual not in accepted:
        message = f"defaultEngine is {quote_text(actual)}, but the engine is {quote_text(expected)}"
        yield Finding(message, model.node.at("defaultEngine"), [(engines[0].node.at("engine"), "the engine")])


@rule("MOD005", "unchecked-layout", WARNING, evidence=INFERRED)
def check_unchecked_layout(model: Model) -> Findings:
    """The layout of this kind of model is not known, so its parameters were not checked.

    Why: The runtime also runs PCA, k-means, tree classifiers and more. Their file layout is not published.
    Example: str_TreeType="TREE_TYPE_CLASSIFIER"
    Cure: Test the model on a PLC. Then ignore this rule for the file.
    """
    if model.unsupported_layout:
        description, location = model.unsupported_layout
        yield Finding(
            f"bmllint does not know the layout of {description}: its Configuration and Parameters were not checked, "
            "and it was not evaluated",
            location,
            help="attribute types, versions, custom attributes and engine names were checked",
        )


def _iter_transformation_lengths(model: Model) -> Iterator[tuple[Node, dict[str, int], Dimension | None, str]]:
    transformations = ((model.input_transformation, "input"), (model.output_transformation, "output"))
    for node, noun in transformations:
        if node:
            lengths = {key: len(node.get(key)) for key in ("offsets", "scalings") if node.get(key) is not None}
            yield node, lengths, model.inputs if noun == "input" else model.outputs, noun


@rule("MOD006", "transformation-length", ERROR, evidence=OBSERVED, blocking=True)
def check_transformation_length(model: Model) -> Findings:
    """A transformation holds one offset and one scaling per input or output.

    Why: With any other number, some values are scaled wrongly or not at all.
    Example: Three scalings for four inputs
    Cure: Export the model again, with the scaler that it was trained with.
    """
    for node, lengths, dimension, noun in _iter_transformation_lengths(model):
        if dimension is None:
            if len(set(lengths.values()) - {1}) > 1:
                counts = format_list(f"{length} {key}" for key, length in lengths.items())
                yield Finding(f"{format_tag(node.at())} has {counts}", node.at("offsets"))
        elif mismatches := {key: length for key, length in lengths.items() if length not in (1, dimension.size)}:
            counts = format_list(f"{length:,} {key}" for key, length in mismatches.items())
            message = f"{format_tag(node.at())} has {counts}, but the model has {format_count(dimension.size, noun)}"
            yield Finding(message, node.at(next(iter(mismatches))), [(dimension.place, "declared here")], EXPORT_AGAIN)


@rule("MOD007", "one-value-for-all", WARNING, evidence=INFERRED)
def check_one_value_for_all(model: Model) -> Findings:
    """A transformation should not give one value for several inputs or outputs.

    Why: It is not known whether the PLC uses the value for all of them. bmllint assumes that it does.
    Example: fp64_scalings="0.5" for four inputs
    Cure: Write the value once for each input or output.
    """
    for node, lengths, dimension, noun in _iter_transformation_lengths(model):
        single = [key for key, length in lengths.items() if length == 1]
        if single and dimension and dimension.size > 1:
            message = (
                f"{format_tag(node.at())} has one value in {format_list(single)}, "
                f"but the model has {dimension.size:,} {noun}s"
            )
            yield Finding(message, node.at(single[0]), [(dimension.place, "declared here")])


@rule("MOD008", "empty-io-modification", WARNING, evidence=INFERRED)
def check_empty_io_modification(model: Model) -> Findings:
    """IOModification should hold a transformation.

    Why: No known file has an empty one. If a transformation was lost, the model runs on unscaled values.
    Example: <IOModification/>
    Cure: Restore the transformation, or remove the element.
    """
    if model.io_modification and not len(model.io_modification.element):
        yield Finding("<IOModification> holds no transformation", model.io_modification.at())


@rule("MOD009", "foreign-section", ERROR, evidence=OBSERVED, blocking=True)
def check_foreign_section(model: Model) -> Findings:
    """Configuration and Parameters must be of the model's own family.

    Why: The file was put together from parts of different models, so the PLC cannot run it.
    Example: An SVM's <Configuration> above an MLP's <Parameters>
    Cure: Export the model again.
    """
    for section, family in model.foreign_sections:
        model_family = model.family.title if model.family else ""
        message = f"<{section.name}> belongs to a {family.title}, but the model is a {model_family}"
        yield Finding(message, section.at(), [(model.node.at("modelName"), "the family")], EXPORT_AGAIN)
