"""Checks the Karush-Kuhn-Tucker (KKT) conditions of an SVM's dual problem, which need no training data.

For a pair of classes, with a_i = y_i * alpha_i: sum(a_i) = 0, and y_i * f(x_i) <= 1 at each support vector, with
equality if alpha_i is free (below its bound C).
See Chang and Lin, "LIBSVM: A Library for Support Vector Machines".
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bmllint import Context, Finding, SvmEngine, rule
from bmllint.plugin import FP32_ROUNDING, Array, OutputKind, format_number

from ..common import INFERRED, WARNING, Findings
from .precedence import USELESS

_SUM_TOLERANCE = 1e-6  # relative to sum(abs(a_i)); allows for coefficients that were rounded to fp32
_DEFAULT_TOL, _MAX_TOL = 1e-3, 0.1  # stopping tolerances of the solver; the first is LIBSVM's default
_MARGIN_TOLERANCE = 0.03
_KERNEL_BUDGET = 600_000  # kernel evaluations per engine


class _DualProblem(NamedTuple):
    """One two-class problem, or the whole of a regressor or one-class model."""

    title: str
    pair_index: int  # index of its rho
    row: int  # row of the coefficient matrix, for the finding's location
    members: Array  # indices of its support vectors
    coefficients: Array
    signs: Array | None  # required signs of the coefficients
    margin: int = 0  # the largest sign * f(x) at the members


def _may_be_nu_classifier(engine: SvmEngine) -> bool:
    """ONNX does not distinguish C-SVC from nu-SVC."""
    return engine.declared.is_classifier and engine.declared.operation != "SVM_TYPE_C_CLASSIFIER"


def _split_dual_problems(engine: SvmEngine) -> list[_DualProblem]:
    vector_indices = np.arange(len(engine.vectors))
    if engine.labels is None or engine.class_sizes is None:
        signs = np.ones(len(vector_indices)) if engine.output_kind is OutputKind.LABEL else None
        return [_DualProblem("", 0, 0, vector_indices, engine.coefficients[0], signs)]
    problems: list[_DualProblem] = []
    is_nu = _may_be_nu_classifier(engine)
    for i, first in enumerate(engine.class_slices):
        for j, second in enumerate(engine.class_slices[i + 1 :], i + 1):
            members = np.concatenate([vector_indices[first], vector_indices[second]])
            coefficients = np.concatenate([engine.coefficients[j - 1, first], engine.coefficients[i, second]])
            title = f" of the classes {engine.labels[i]:.0f} and {engine.labels[j]:.0f}"
            signs = np.where(members < first.stop, 1.0, -1.0)
            # A nu-classifier is divided by its margin after training, and a low nu can leave that negative.
            margin = -1 if is_nu and (coefficients * signs).max(initial=0) == 0 else 1
            problems.append(_DualProblem(title, len(problems), i, members, coefficients, margin * signs, margin))
    return problems


@rule("NUM014", "coefficient-sum", WARNING, evidence=INFERRED)
def check_coefficient_sum(engine: SvmEngine, context: Context) -> Findings:
    """The coefficients of a regressor, or of a pair of classes, must sum to zero and have their class's sign.

    Why: Training keeps this true at every step, for any data and weights. Otherwise a number was changed later.
    Example: The coefficients 0.5, -0.2 and -0.1
    Cure: Export the model again.
    """
    matrix = engine.declared.get_matrices()[1]
    for title, _, row, _, coefficients, signs, _ in context.compute_once(_split_dual_problems, engine):
        total, absolute_sum = np.add.reduce(coefficients), np.add.reduce(np.abs(coefficients))
        if engine.class_sizes is None and signs is not None:
            if total < absolute_sum:
                message = "a coefficient is negative, but those of a one-class model are all positive"
                yield Finding(message, matrix.at(0, int(coefficients.argmin())))
        elif abs(total) > _SUM_TOLERANCE * absolute_sum:
            message = f"the coefficients{title} sum to {format_number(total, 3)}, but after training they sum to zero"
            related = [(matrix.at(other), "or here") for other in range(len(engine.coefficients)) if other != row]
            yield Finding(
                message, matrix.at(row), related, "a coefficient, or the vectors per class, changed after training"
            )
            return
        elif signs is not None and np.dot(coefficients, signs) < absolute_sum * (1 - _SUM_TOLERANCE):
            yield Finding(f"the coefficients{title} have the wrong signs, which swaps their classes", matrix.at(row))
            return


def _find_free_coefficients(magnitudes: Array) -> Array:
    """Return a mask of the coefficients of one class that are certainly below their bounds.

    A bound is C times a sample weight, which is not exported. Regular weights give bounds in simple ratios. With
    irregular weights, the coefficients cannot sum to zero if all are at their bounds.
    """
    ratios = magnitudes / magnitudes.max() * 5040  # 7!, so a ratio with a small denominator becomes an integer
    return np.abs(ratios - np.round(ratios)) > 2e-3  # allows for fp32 rounding of the ratio


class _Margins(NamedTuple):
    problem: _DualProblem
    selected: Array  # indices into problem.members
    excess: Array  # sign * f(x) - problem.margin
    is_complete: bool  # whether the selection has every vector that may be free


def _compute_margins(engine: SvmEngine, problems: list[_DualProblem]) -> Iterator[_Margins]:
    max_vector_count = max(_KERNEL_BUDGET // engine.max_width, 16)
    all_decisions = (
        engine.compute_decision_function(engine.vectors) if len(engine.vectors) <= max_vector_count else None
    )
    for problem in problems if all_decisions is not None else problems[: max_vector_count // 4]:
        assert problem.signs is not None
        if all_decisions is not None:
            selected, is_complete = problem.coefficients.nonzero()[0], True
            decisions = all_decisions[problem.members[selected], problem.pair_index]
        else:
            selected, is_complete = _select_likely_free(
                problem.coefficients, max(max_vector_count // len(problems) // 2, 2)
            )
            decisions = engine.compute_decision_function(engine.vectors[problem.members[selected]])[
                :, problem.pair_index
            ]
        if len(selected):
            yield _Margins(problem, selected, decisions * problem.signs[selected] - problem.margin, is_complete)


def _split_by_sign(coefficients: Array) -> list[Array]:
    return [class_indices for sign in (1, -1) if len(class_indices := np.flatnonzero(coefficients * sign > 0))]


def _select_likely_free(coefficients: Array, max_count: int) -> tuple[Array, bool]:
    """Return the indices of each class's `max_count` smallest coefficients, and whether the rest equal the largest."""
    chosen, is_complete = [np.empty(0, np.intp)], True
    for class_indices in _split_by_sign(coefficients):
        magnitudes = np.abs(coefficients[class_indices])
        order = np.argsort(magnitudes)[:max_count]
        is_complete &= magnitudes[order[-1]] == magnitudes.max()
        chosen.append(class_indices[order])
    return np.concatenate(chosen), is_complete


def _estimate_rescaling(engine: SvmEngine, problem: _DualProblem) -> float:
    """A nu-SVC is solved with sum(alpha) = nu * sample count, and rescaled. Estimate that factor."""
    if not _may_be_nu_classifier(engine):
        return 1.0
    nu, magnitudes = engine.declared.configuration.get("nu"), np.abs(problem.coefficients)
    return float(
        max(magnitudes.max(), magnitudes.sum() / np.count_nonzero(magnitudes) / (nu if nu and 0 < nu <= 1 else 0.01))
    )


def _bound_rounding_error(engine: SvmEngine, problem: _DualProblem, vector: int) -> float:
    """Bound the error in f(x) at `vector` that the solver's fp32 kernel cache can cause."""
    kernel_values = engine.evaluate_kernel(engine.vectors[vector : vector + 1])[0, problem.members]
    return float(4 * FP32_ROUNDING * engine.kernel.degree * np.abs(kernel_values * problem.coefficients).sum())


def _matches_early_stop(margins: _Margins, window: float, rounding: float) -> bool:
    """At any stopping tolerance, LIBSVM sets rho so that the errors of f at the free vectors sum to zero."""
    problem, selected, excess, is_complete = margins
    assert problem.signs is not None
    if not is_complete:
        return True
    coefficients, errors, near = problem.coefficients[selected], excess * problem.signs[selected], excess >= -window
    free, bounded = np.zeros((2, len(selected)), bool)
    for class_indices in _split_by_sign(coefficients):
        magnitudes = np.abs(coefficients[class_indices])
        largest = class_indices[magnitudes == magnitudes.max()]
        if len(largest) > 1:  # with irregular sample weights, each vector would have a different bound
            free[class_indices], bounded[largest] = _find_free_coefficients(magnitudes), not near[largest].all()
    undecided_errors, tolerance = errors[near & ~free & ~bounded], len(selected) * rounding + _DEFAULT_TOL
    if not (free | bounded).any():
        return bool(undecided_errors.min() <= tolerance and undecided_errors.max() >= -tolerance)
    residual = -errors[free].sum()
    return bool(
        near[free].all()
        and undecided_errors[undecided_errors < 0].sum() - tolerance
        <= residual
        <= undecided_errors[undecided_errors > 0].sum() + tolerance
    )


def _is_violation(engine: SvmEngine, margins: _Margins, vector: int) -> bool:
    problem, largest = margins.problem, margins.excess.max()
    rescaling, rounding = _estimate_rescaling(engine, problem), _bound_rounding_error(engine, problem, vector)
    if abs(largest) <= _MARGIN_TOLERANCE + 2 * _DEFAULT_TOL * rescaling + rounding:
        return False
    window, magnitudes = _MAX_TOL * rescaling + rounding, np.abs(problem.coefficients)
    has_free = margins.is_complete and any(
        _find_free_coefficients(magnitudes[class_indices]).any()
        for class_indices in _split_by_sign(problem.coefficients)
    )
    if not has_free and largest <= window / 2:  # no vector need reach the margin, and rho is a midpoint
        return False
    return not (-window / 2 <= largest <= window and _matches_early_stop(margins, window, rounding))


@rule("NUM015", "margin", WARNING, evidence=INFERRED, gives_way_to=(*USELESS, "NUM013", "NUM014"))
def check_margin(engine: SvmEngine, context: Context) -> Findings:
    """The support vectors of a classifier must lie on its margin, or inside it.

    Why: Training ends only when this is true. If it is not, then gamma, rho, a coefficient or a vector is
    wrong. The largest y * f(x) is 1; for a one-class model the largest f(x) is 0. It may be less only when every
    coefficient could be at its bound. bmllint allows for a training tolerance (tol) of up to 0.1.
    Example: An RBF classifier whose gamma was doubled after the training
    Cure: Export the model again, with the gamma of the training. If the training stopped at max_iter, let it converge.
    """
    for margins in (
        _compute_margins(engine, context.compute_once(_split_dual_problems, engine))
        if engine.output_kind is OutputKind.LABEL
        else ()
    ):
        problem, selected, excess, _ = margins
        vector = int(problem.members[selected[excess.argmax()]])
        if abs(excess.max()) > _MARGIN_TOLERANCE and _is_violation(engine, margins, vector):
            declared = engine.declared
            related = [(declared.get_matrices()[0].at(vector), "the vector")]
            if engine.kernel.name != "linear":
                related.insert(0, (declared.configuration.at("gamma"), "or the kernel"))
            yield Finding(
                f"the largest margin at the support vectors{problem.title} is "
                f"{format_number(problem.margin + excess.max(), 4)}, but after training it is {problem.margin}",
                declared.probability.at("rhoConstants", problem.pair_index),
                [*related, (declared.get_matrices()[1].at(problem.row), "or the coefficients")],
                "gamma, rho, a coefficient or a vector changed after the training, or the training did not converge",
            )
            return
