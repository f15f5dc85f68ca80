"""Faults of a tree classifier that its leaf weights show."""

import numpy as np

from bmllint import Finding, TreeClassifierEngine, rule

from ..common import INFERRED, INFO, OBSERVED, WARNING, Findings


@rule("NUM030", "constant-label", WARNING, evidence=INFERRED)
def check_constant_label(engine: TreeClassifierEngine) -> Findings:
    """A tree classifier should be able to predict more than one class.

    Why: Otherwise the PLC gets the same label for every input. One class wins even with its worst leaf in every tree.
    Example: A classifier that was trained on 99% good parts, with trees too shallow to isolate the others
    Cure: Train again with class weights, deeper trees, or more rows of the rare classes.
    """
    if np.count_nonzero(engine.can_win) == 1:
        label = engine.class_labels.format_labels(engine.output_labels[engine.can_win].tolist())
        yield Finding(
            f"the label is {label} for every input: no combination of leaves gives another class the highest score",
            engine.declared.node.at(),
        )


@rule("NUM031", "class-never-predicted", INFO, evidence=INFERRED, gives_way_to=("NUM030",))
def check_class_never_predicted(engine: TreeClassifierEngine) -> Findings:
    """Some classes of a tree classifier lose even with their best leaf in every tree.

    Why: The PLC never gets their labels. That is common for a class with few training rows.
    Example: Every leaf has the weight 0 for the third class.
    Cure: If the class matters, train again with class weights or with more rows of it.
    """
    if not engine.can_win.all():
        labels = engine.class_labels.format_labels(engine.output_labels[~engine.can_win].tolist())
        yield Finding(
            f"the label is never {labels}: another class scores higher for every combination of leaves",
            engine.declared.node.at(),
        )


@rule("NUM032", "cutoff-on-log-odds", WARNING, evidence=OBSERVED)
def check_cutoff_on_log_odds(engine: TreeClassifierEngine) -> Findings:
    """A binary classifier whose score is a log-odds should have a negative leaf weight.

    Why: Without one, onnxruntime takes the score for a probability, and predicts the second class above 0.5 instead of
    above 0. For probabilities from 50% to 62% its label then differs from the trainer's. bmllint follows onnxruntime.
    Example: A boosted classifier with the post_transform LOGISTIC, whose leaf weights are all positive
    Cure: Train with more trees, or test the labels near a probability of 50% on the PLC.
    """
    if len(engine.labels) == 2 and engine.base[0] != 0 and engine.declared.post_transform == "LOGISTIC":
        min_score, max_score = (scores[0, 1] for scores in engine.sum_extreme_weights(*engine.weight_ranges))
        if min_score <= engine.base[0] and max_score > 0:
            yield Finding(
                "no leaf weight is negative, so the label changes at a probability of 62%, not 50%",
                engine.declared.node.at(),
            )
