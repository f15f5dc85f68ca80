"""Bound an MLP on a batch of boxes by zonotope propagation (DeepZ), with a backward pass for the last layer."""

from typing import NamedTuple

import numpy as np

from bmllint.core.array_types import Array
from bmllint.families.mlp.activations import SOFTMAX_ACTIVATIONS
from bmllint.families.mlp.engine import MlpEngine
from bmllint.families.mlp.verification.activation_relaxation import (
    FP32_MAX,
    FP32_TINY,
    bound_softmax,
    bound_softmax_error,
    compute_logsumexp,
    relax_activation,
    relax_softmax,
)
from bmllint.families.mlp.verification.affine_layer import AffineLayer
from bmllint.families.mlp.verification.objective import preserves_order
from bmllint.families.mlp.verification.strategy import select_searches
from bmllint.model.bounder import (
    FP64_TINY,
    Bounder,
    BoxBounds,
    ObjectiveSearch,
    apply_margin_signs,
    choose_midpoint_splits,
    compute_centre_and_radius,
)
from bmllint.model.difference import expand_transform
from bmllint.model.engine import FP32_ROUNDING, OutputKind
from bmllint.verification.relaxation import LinearRelaxation
from bmllint.verification.specification import get_class_labels

_MAX_PAIRWISE_LOGITS = 32  # the widest softmax whose logit differences are bounded pairwise
_MAX_BACKWARD_COST = 2e8  # per box
_MAX_FORWARD_COST = 6e7  # per batch and layer, which also bounds the memory
_MULTIPLY_ADD_COST = 0.06
_GRADIENT_SCORE_WEIGHT = 0.05


class _Zonotope(NamedTuple):
    """The set centre + sum_k generators[k] * e_k +- radius, with noise symbols e_k in [-1, 1].

    The first symbols are the model inputs. Each further one is the relaxation error of a neuron in an earlier layer.
    `centre` and `radius` have shape (boxes, neurons).
    """

    centre: Array
    radius: Array
    generators: Array  # (symbols, boxes, neurons)
    split_scores: Array | float = 0.0  # (boxes, inputs): each input's contribution to the radius


class _RelaxedLayer(NamedTuple):
    """With z = weights @ x, the layer's outputs are within `radius` of slope * (z - mix . z) + offset."""

    weights: Array
    slope: Array
    offset: Array
    radius: Array
    mix: Array | None  # None except for softmax and log-softmax
    sensitivities: Array  # (inputs, boxes, neurons): the absolute generators of the model inputs


class _ZonotopePass:
    """The propagation state of one batch of boxes. `lower` and `upper` bound the latest layer's outputs."""

    def __init__(self, lower: Array, upper: Array, depth: int) -> None:
        cast_error = 2 * FP32_ROUNDING * np.maximum(-lower, upper) + FP32_TINY
        self.lower, self.upper = lower - cast_error, upper + cast_error
        self.centre, self.radius = compute_centre_and_radius(self.lower, self.upper)
        self.may_overflow = ~(np.maximum(-self.lower, self.upper).max(axis=1) <= FP32_MAX)
        self.relaxed: list[_RelaxedLayer] = []
        self.pre_activations: _Zonotope  # of the latest layer
        self.layers_left = depth
        self.cost = 0.0
        self.overhead = 0.0

    def propagate_layer(self, layer: AffineLayer) -> Array | None:
        """For a softmax, return upper bounds on each logit's margin over the others, shape (boxes, neurons)."""
        self.layers_left -= 1
        error = layer.bound_rounding_error(np.maximum(-self.lower, self.upper))
        self.may_overflow |= np.isnan(error).any(axis=1)
        lower, upper, pre_activations = self._bound_linear_map(layer.weights, layer.abs_weights)
        lower, upper = lower + layer.bias - error, upper + layer.bias + error
        neuron_cost = 25 if layer.activation.name in ("relu", "identity") else 90
        self.cost += len(layer.weights) * (neuron_cost + 4 * self.radius.shape[1]) + 0.3 * layer.weights.size
        self.overhead += 1.5e5 + 2 * layer.weights.size
        margins = mix = None
        if layer.activation.name in SOFTMAX_ACTIVATIONS:
            log_lower, log_upper, margins = self._bound_log_probabilities(layer, lower, upper, error)
            if not self.layers_left:
                self.lower, self.upper = bound_softmax(layer.activation, log_lower, log_upper)
                self.pre_activations = pre_activations
                return margins
            relaxed_bounds, mix = relax_softmax(layer.activation, lower, upper, log_lower, log_upper)
        else:
            relaxed_bounds = relax_activation(layer.activation, lower, upper)
        if self.layers_left:  # only a later layer needs the linear relaxation
            self._record_layer(layer, relaxed_bounds, mix, error, pre_activations)
        self.lower, self.upper, self.pre_activations = relaxed_bounds.lower, relaxed_bounds.upper, pre_activations
        return margins

    def _record_layer(
        self,
        layer: AffineLayer,
        relaxed_bounds: LinearRelaxation,
        mix: Array | None,
        error: Array,
        pre_activations: _Zonotope,
    ) -> None:
        bias, input_count = layer.bias, self.radius.shape[1]
        if mix is not None:
            bias, error = bias - _compute_weighted_mean(mix, bias), error + _compute_weighted_mean(mix, error)
        offset, radius = (
            relaxed_bounds.offset + relaxed_bounds.slope * bias,
            relaxed_bounds.radius + np.abs(relaxed_bounds.slope) * error,
        )
        self.relaxed.append(
            _RelaxedLayer(
                layer.weights,
                relaxed_bounds.slope,
                offset,
                radius,
                mix,
                np.abs(pre_activations.generators[:input_count]),
            )
        )

    def _bound_linear_map(self, weights: Array, magnitudes: Array) -> tuple[Array, Array, _Zonotope]:
        """Bound weights @ (latest outputs) by the intersection of interval arithmetic and a zonotope."""
        centre, radius = (self.lower + self.upper) / 2 @ weights.T, (self.upper - self.lower) / 2 @ magnitudes.T
        if not self.relaxed:
            generators = np.multiply(self.radius.T[:, :, None], weights.T[:, None], order="C")
            return centre - radius, centre + radius, _Zonotope(centre, np.zeros_like(centre), generators)
        step_costs = [
            _MULTIPLY_ADD_COST * earlier.weights.size + 2.5 * len(earlier.weights) for earlier in self.relaxed
        ]
        cost = len(weights) * sum(step_costs)
        if not self.layers_left and cost < _MAX_BACKWARD_COST:
            linear = self._propagate_backward(weights)
            self.cost += cost
            self.overhead += 2e4 * len(self.relaxed)
        else:
            linear = self._propagate_forward(weights, magnitudes)
        total_radius = linear.radius + np.abs(linear.generators).sum(axis=0)
        return (
            np.fmax(centre - radius, linear.centre - total_radius),
            np.fmin(centre + radius, linear.centre + total_radius),
            linear,
        )

    def _propagate_forward(self, weights: Array, magnitudes: Array) -> _Zonotope:
        previous = self.relaxed[-1]
        centre, radius, generators, _ = self.pre_activations
        if previous.mix is not None:
            centre, radius = (
                centre - _compute_weighted_mean(previous.mix, centre),
                radius + _compute_weighted_mean(previous.mix, radius),
            )
            generators = generators - _compute_weighted_mean(previous.mix, generators)
        centre, radius = previous.slope * centre + previous.offset, np.abs(previous.slope) * radius + previous.radius
        symbol_cost = _MULTIPLY_ADD_COST * weights.size + 2.5 * len(weights)
        boxes, symbol_count = np.arange(len(centre)), len(generators)
        neurons = self._select_noise_symbols(radius, int(_MAX_FORWARD_COST / symbol_cost / len(boxes)) - symbol_count)
        new_generators = np.empty((symbol_count + len(neurons), len(boxes), len(weights)))
        scaled = (generators * previous.slope).reshape(-1, weights.shape[1])
        np.dot(scaled, weights.T, out=new_generators[:symbol_count].reshape(-1, len(weights)))
        np.multiply(weights.T[neurons], radius[boxes, neurons][:, :, None], out=new_generators[symbol_count:])
        radius[boxes, neurons] = 0
        self.cost += (symbol_count + 2) * symbol_cost + 6 * len(neurons) * len(weights)
        return _Zonotope(centre @ weights.T, radius @ magnitudes.T, new_generators)

    def _select_noise_symbols(self, radius: Array, max_count: int) -> Array:
        """Return the indices of the neurons that get a noise symbol, shape (count, boxes).

        An interval radius grows in every later layer, while generators can cancel. Each symbol costs a matrix product.
        """
        if self.layers_left < 2 or max_count <= 0:  # the backward pass of the last layer needs no symbols
            return np.empty((0, len(radius)), np.intp)
        min_ratio = 0.1 if self.layers_left == 2 else 0.003  # of the mean width of the layer's outputs
        large = radius > min_ratio * (self.upper - self.lower).mean(axis=1, keepdims=True)
        return np.argsort(-radius, axis=1)[:, : min(np.count_nonzero(large) // len(radius), max_count)].T

    def _propagate_backward(self, weights: Array) -> _Zonotope:
        """Back-substitute each layer's relaxation down to the inputs, which preserves all cancellation."""
        box_count, row_count = len(self.centre), len(weights)
        coefficients, split_scores = weights[None], 0.0
        centre, radius = np.zeros((box_count, row_count)), np.zeros((box_count, row_count))
        for layer in reversed(self.relaxed):
            magnitudes = np.abs(coefficients)
            centre += _multiply_batched(coefficients, layer.offset)
            radius += _multiply_batched(magnitudes, layer.radius)
            gaps = magnitudes.sum(axis=1) * layer.radius / (layer.sensitivities.sum(axis=0) + FP32_TINY)
            split_scores += np.einsum("ibn,bn->bi", layer.sensitivities, gaps)
            if layer.mix is None and layer.weights.shape[1] < row_count:  # scale whichever matrix is smaller
                # The rows stay the contiguous axis, since numpy reduces slowly over a short one.
                coefficients = ((layer.slope[:, None] * layer.weights.T) @ coefficients.mT).mT
            else:
                scaled = coefficients * layer.slope[:, None]
                if layer.mix is not None:
                    scaled -= scaled.sum(axis=2, keepdims=True) * layer.mix[:, None]
                coefficients = (scaled.reshape(box_count * row_count, -1) @ layer.weights).reshape(
                    box_count, row_count, -1
                )
        generators = (coefficients * self.radius[:, None]).transpose(2, 0, 1)
        return _Zonotope(centre + _multiply_batched(coefficients, self.centre), radius, generators, split_scores)

    def _bound_log_probabilities(
        self, layer: AffineLayer, lower: Array, upper: Array, error: Array
    ) -> tuple[Array, Array, Array]:
        """Return lower and upper bounds on the log-probabilities, and upper bounds on the logit margins.

        log p_i = -logsumexp_j(z_j - z_i) depends only on logit differences, in which common terms cancel.
        """
        neuron_count = len(layer.weights)
        if neuron_count > _MAX_PAIRWISE_LOGITS:
            log_lower, log_upper = _compute_log_probabilities(lower, upper), _compute_log_probabilities(upper, lower)
            return log_lower, log_upper, upper - lower.max(axis=1, keepdims=True)
        max_excess = upper[:, :, None] - lower[:, None]  # [box, i, j] bounds z_i - z_j
        first, second = np.triu_indices(neuron_count, 1)
        if neuron_count > 1:
            weights, bias = layer.weights[first] - layer.weights[second], layer.bias[first] - layer.bias[second]
            min_difference, max_difference, _ = self._bound_linear_map(weights, np.abs(weights))
            errors = error[:, first] + error[:, second]
            max_excess[:, first, second] = np.fmin(max_excess[:, first, second], max_difference + bias + errors)
            max_excess[:, second, first] = np.fmin(max_excess[:, second, first], errors - min_difference - bias)
        diagonal = np.eye(neuron_count, dtype=bool)
        max_excess[:, diagonal] = 0
        self.cost += 80 * neuron_count**2
        log_lower, log_upper = -np.logaddexp.reduce(max_excess, axis=1), -np.logaddexp.reduce(-max_excess, axis=2)
        return log_lower, log_upper, np.where(diagonal, np.inf, max_excess).min(axis=2)


def _multiply_batched(matrices: Array, vectors: Array) -> Array:
    """Multiply `matrices` (boxes or 1, rows, columns) by `vectors` (boxes, columns)."""
    return vectors @ matrices[0].T if len(matrices) == 1 else (matrices @ vectors[:, :, None])[:, :, 0]


def _compute_weighted_mean(mix: Array, values: Array) -> Array:
    return (mix * values).sum(axis=-1, keepdims=True)


def _compute_log_probabilities(own_logits: Array, other_logits: Array) -> Array:
    """Return -log(1 + sum over j != i of exp(other_logits[j] - own_logits[i])), shape (boxes, neurons).

    Only the largest term can cancel when it is subtracted from the total, so the sum without it is computed directly.
    """
    rows, largest = np.arange(len(other_logits)), other_logits.argmax(axis=1)
    peaks = other_logits[rows, largest][:, None]
    terms = np.exp(other_logits - peaks)
    log_sums = np.log(terms.sum(axis=1, keepdims=True) - terms) + peaks
    remaining_logits = other_logits.copy()
    remaining_logits[rows, largest] = -np.inf
    log_sums[rows, largest] = compute_logsumexp(remaining_logits)[:, 0]
    excess = log_sums - own_logits
    return -(np.maximum(excess, 0) + np.log1p(np.exp(-np.abs(excess))))


def _compute_max_of_others(values: Array) -> Array:
    rows, largest = np.arange(len(values)), values.argmax(axis=1)
    others = values.copy()
    others[rows, largest] = -np.inf
    runners_up = others.max(axis=1)
    others[:] = values[rows, largest][:, None]
    others[rows, largest] = runners_up
    return others


class MlpBounder(Bounder):
    def __init__(self, engine: MlpEngine) -> None:
        self._engine = engine
        self._layers = [AffineLayer.from_dense(dense) for dense in engine.layers]
        self._output_transform = expand_transform(engine.output_transform, engine.output_count)
        has_classes = engine.output_kind is OutputKind.SCORES or engine.output_count == 1
        self.labels = np.array(get_class_labels(engine) if has_classes else [])
        self.row_cost = 0.04 * engine.multiply_adds + 4 * sum(len(layer.weights) for layer in self._layers)
        self.call_cost = 1e4 * len(self._layers) + 0.3 * engine.multiply_adds

    def as_classifier(self) -> MlpBounder:
        self.labels = np.array(get_class_labels(self._engine))
        return self

    def create_searches(self, targets: Array, lower: Array, upper: Array) -> dict[int, ObjectiveSearch]:
        may_overflow = np.isnan(self.compute_bounds(lower[None], upper[None]).lower).any()
        return {} if may_overflow else select_searches(targets, self._layers, self._output_transform, lower, upper)

    def compute_bounds(self, lower: Array, upper: Array) -> BoxBounds:
        state = _ZonotopePass(lower, upper, len(self._layers))
        for layer in self._layers:
            logit_margins = state.propagate_layer(layer)
        margins = self._bound_margins(state.lower, state.upper, logit_margins)
        # After an overflow a sum may be inf - inf, and every activation propagates NaN.
        for bound in (state.lower, state.upper, margins):
            bound[state.may_overflow] = np.nan
        # The gradient term decides the split where the relaxations are exact or the last one is constant.
        slopes = state.pre_activations.generators[: lower.shape[1]].transpose(1, 2, 0)
        split_scores = state.pre_activations.split_scores + _GRADIENT_SCORE_WEIGHT * np.abs(slopes).sum(axis=1)
        cost = np.full(len(lower), state.cost)
        return BoxBounds(
            state.lower,
            state.upper,
            margins,
            slopes,
            choose_midpoint_splits(lower, upper, split_scores),
            cost,
            state.overhead,
        )

    def compute_class_margins(self, inputs: Array, outputs: Array) -> Array:
        if not len(self.labels):
            return np.empty((len(inputs), 0))
        scores = (
            np.hstack([1 - outputs, outputs])
            if self._engine.output_count == 1
            else self._output_transform.apply(outputs)
        )
        margins = scores - _compute_max_of_others(scores)
        winners = np.arange(len(scores)), scores.argmax(axis=1)  # the first nan, if any
        winning_margins = apply_margin_signs(margins[winners], ~np.isnan(scores[winners]))
        np.fmin(margins, -FP64_TINY, out=margins)
        margins[winners] = winning_margins
        return margins

    def _bound_margins(self, lower: Array, upper: Array, logit_margins: Array | None) -> Array:
        """Return upper bounds on the class margins, shape (boxes, classes), from bounds on the outputs or logits."""
        if not len(self.labels):
            return np.empty((len(lower), 0))
        if self._engine.output_count == 1:
            return np.hstack([0.5 - lower, upper - 0.5])
        if logit_margins is not None and preserves_order(self._output_transform):
            return logit_margins + 2 * bound_softmax_error(len(self.labels))  # close logits may round to a tie
        endpoints = self._output_transform.apply(lower), self._output_transform.apply(upper)
        return np.maximum(*endpoints) - _compute_max_of_others(np.minimum(*endpoints))
