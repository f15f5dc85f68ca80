"""Checks an SVM's Configuration against its Parameters."""

from bmllint import Finding, Svm, rule
from bmllint.plugin import format_count
from bmllint.plugin.families import KERNEL_PARAMETERS

from ..common import DIFFERENT_NETWORKS, ERROR, EXPORT_AGAIN, INFERRED, OBSERVED, WARNING, Findings


@rule("SVM001", "kernel-parameter", ERROR, evidence=OBSERVED, blocking=True)
def check_kernel_parameter(svm: Svm) -> Findings:
    """RBF needs gamma. Sigmoid needs gamma and coef0. Polynomial needs gamma, coef0 and degree.

    Why: The kernel cannot be computed without them.
    Example: KERNEL_FN_RBF without fp64_gamma
    Cure: Export the model again.
    """
    kernel = svm.configuration.get("kernelFunction")
    missing = [key for key in KERNEL_PARAMETERS.get(kernel, ()) if not svm.configuration.has_attribute(key)]
    if missing:
        names = " and ".join(("int64_" if key == "degree" else "fp64_") + key for key in missing)
        yield Finding(
            f"{kernel} needs {names}, which <Configuration> does not have", svm.configuration.at("kernelFunction")
        )


def _list_class_counts(svm: Svm) -> set[int]:
    """Return the declared class count and the one that the lists imply, so that a wrong count is one finding."""
    declared = svm.info.get("numClasses")
    if svm.operation is None or declared is None:
        return set()
    if not svm.is_classifier:
        return {2, declared}
    labels, sizes = svm.info.get("classLabels"), svm.info.get("numSVsPerClass")
    are_consistent = labels is not None and sizes is not None and len(labels) == len(sizes)
    return {declared, len(labels)} if are_consistent else {declared}


@rule("SVM002", "class-count", ERROR, evidence=OBSERVED, blocking=True)
def check_class_count(svm: Svm) -> Findings:
    """A classifier lists a label and a vector count for each of at least two classes. Other SVMs declare 2 classes.

    Why: The votes are counted per class, and the output is the winner's label.
    Example: int64_numClasses="3" with arrint32_classLabels="0,1"
    Cure: Export the model again.
    """
    info, declared = svm.info, svm.info.get("numClasses")
    operation = [(svm.configuration.at("operationType"), "the type")]
    if declared is None or svm.operation is None:
        return
    if not svm.is_classifier:
        if declared != 2:
            yield Finding(f"numClasses is {declared:,}, but {svm.operation} needs 2", info.at("numClasses"), operation)
        return
    keys = ("classLabels", "numSVsPerClass")
    if missing := [f"arrint32_{key}" for key in keys if not info.has_attribute(key)]:
        yield Finding(
            f"a classifier needs {' and '.join(missing)}, which <ModelInfo> does not have", info.at(), operation
        )
    mismatches = [key for key in keys if info.get(key) is not None and len(info.get(key)) != declared]
    if declared < 2:
        yield Finding(f"numClasses is {declared}, but a classifier needs at least 2", info.at("numClasses"))
    elif mismatches:
        lengths = " and ".join(f"{key} has {format_count(len(info.get(key)), 'value')}" for key in mismatches)
        yield Finding(
            f"numClasses is {declared:,}, but {lengths}",
            info.at(mismatches[0]),
            [(info.at("numClasses"), "declared here")],
        )


@rule("SVM003", "repeated-label", ERROR, evidence=OBSERVED)
def check_repeated_label(svm: Svm) -> Findings:
    """A classifier's labels must differ.

    Why: The PLC program could not tell the two classes apart.
    Example: arrint32_classLabels="0,1,1"
    Cure: Export the model again.
    """
    labels = svm.info.get("classLabels")
    first: dict[int, int] = {}
    for item, label in enumerate(labels.tolist() if svm.is_classifier and labels is not None else ()):
        if first.setdefault(label, item) != item:
            yield Finding(f"two classes have the label {label}", svm.info.at("classLabels", item))
            return


@rule("SVM004", "vector-count", ERROR, evidence=OBSERVED, blocking=True)
def check_vector_count(svm: Svm) -> Findings:
    """numSVs must equal the rows of SupportVectors, the coefficients per row, and the sum of numSVsPerClass.

    Why: Otherwise vectors get the wrong coefficient or the wrong class.
    Example: int64_numSVs="20" above 19 support vectors
    Cure: Export the model again.
    """
    declared, sizes = svm.info.get("numSVs"), svm.info.get("numSVsPerClass")
    counts = []
    if svm.vectors and svm.vectors.height:
        counts.append((svm.vectors.height, "SupportVectors has {:,} rows", svm.vectors.node.at("rows")))
    if svm.coefficients and svm.coefficients.width:
        counts.append(
            (svm.coefficients.width, "the coefficients have {:,} columns", svm.coefficients.node.at("columns"))
        )
    if svm.is_classifier and sizes is not None and len(sizes) == svm.info.get("numClasses"):
        if min(listed := sizes.tolist()) < 0:
            yield Finding(
                f"a class has {min(listed)} support vectors", svm.info.at("numSVsPerClass", int(sizes.argmin()))
            )
        else:
            counts.append((sum(listed), "numSVsPerClass adds up to {:,}", svm.info.at("numSVsPerClass")))
    mismatches = [(text.format(count), location) for count, text, location in counts if count != declared]
    if declared is not None and mismatches:
        message = f"numSVs is {declared:,}, but {' and '.join(text for text, _ in mismatches)}"
        yield Finding(
            message, svm.info.at("numSVs"), [(location, "counted here") for _, location in mismatches], EXPORT_AGAIN
        )


@rule("SVM005", "vector-length", ERROR, evidence=OBSERVED, blocking=True)
def check_vector_length(svm: Svm) -> Findings:
    """A support vector has one value per input.

    Why: The kernel pairs each input with one value of each vector.
    Example: int64_numInputAttributes="4" for vectors of 3 values
    Cure: Export the model again.
    """
    inputs = svm.inputs
    if inputs and svm.vectors and svm.vectors.width not in (None, inputs.size):
        columns = format_count(svm.vectors.width or 0, "column")
        message = f"the support vectors have {columns}, but Configuration declares {format_count(inputs.size, 'input')}"
        yield Finding(message, svm.vectors.node.at("columns"), [(inputs.place, "declared here")], DIFFERENT_NETWORKS)


@rule("SVM006", "coefficient-rows", ERROR, evidence=OBSERVED, blocking=True)
def check_coefficient_rows(svm: Svm) -> Findings:
    """For k classes there are k - 1 rows of coefficients.

    Why: Each vector has one coefficient against every other class.
    Example: One row of coefficients for 3 classes
    Cure: Export the model again.
    """
    classes, matrix = _list_class_counts(svm), svm.coefficients
    if classes and matrix and matrix.height and matrix.height + 1 not in classes:
        declared = svm.info.get("numClasses")
        message = (
            f"there are {format_count(matrix.height, 'row')} of coefficients, "
            f"but {declared:,} classes need {declared - 1:,}"
        )
        yield Finding(message, matrix.node.at("rows"), [(svm.info.at("numClasses"), "declared here")], EXPORT_AGAIN)


@rule("SVM007", "rho-count", ERROR, evidence=OBSERVED, blocking=True)
def check_rho_count(svm: Svm) -> Findings:
    """For k classes there are k(k - 1)/2 rho constants.

    Why: Each pair of classes has its own offset.
    Example: Two rho constants for 3 classes
    Cure: Export the model again.
    """
    classes, rho = _list_class_counts(svm), svm.probability.get("rhoConstants")
    if classes and rho is not None and len(rho) not in [k * (k - 1) // 2 for k in classes]:
        k = svm.info.get("numClasses")
        message = f"rhoConstants has {format_count(len(rho), 'value')}, but {k:,} classes need {k * (k - 1) // 2:,}"
        yield Finding(
            message, svm.probability.at("rhoConstants"), [(svm.info.at("numClasses"), "declared here")], EXPORT_AGAIN
        )


@rule("SVM008", "index-count", WARNING, evidence=INFERRED, gives_way_to=("SVM004",))
def check_index_count(svm: Svm) -> Findings:
    """svIndices is optional, but should have one value per support vector.

    Why: The prediction does not use these values. Another count suggests that the file was edited.
    Example: int64_numSVs="3" with arrint32_svIndices="1,4"
    Cure: Export the model again, or remove svIndices.
    """
    indices, declared = svm.info.get("svIndices"), svm.info.get("numSVs")
    if indices is not None and declared not in (None, len(indices)):
        message = f"svIndices has {format_count(len(indices), 'value')}, but numSVs is {declared:,}"
        yield Finding(message, svm.info.at("svIndices"), [(svm.info.at("numSVs"), "declared here")])
