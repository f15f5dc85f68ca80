"""Finds a model's extrema independently of the verifier: by MILP (HiGHS), enumeration or local search."""

import itertools

import highspy
import numpy as np


class BigMProgram:
    """The big-M mixed-integer encoding of a network of ReLU and identity layers, over a box of transformed inputs."""

    def __init__(self, layers, low, high):
        self._solver = solver = highspy.Highs()
        solver.silent()
        solver.setOptionValue("threads", 1)
        self._inputs = signal = [solver.addVariable(*ends) for ends in zip(low, high)]
        for weights, bias, activation in layers:
            weights = weights.astype(np.float64)
            bias = np.zeros(len(weights)) if bias is None else bias.astype(np.float64)
            centre, radius = weights @ (low + high) / 2 + bias, np.abs(weights) @ (high - low) / 2
            low, high = centre - radius, centre + radius
            pre_activations = [solver.addVariable(*ends) for ends in zip(low, high)]
            for pre_activation, row, constant in zip(pre_activations, weights, bias):
                columns = np.array([variable.index for variable in (*signal, pre_activation)], np.int32)
                solver.addRow(-constant, -constant, len(columns), columns, np.append(row, -1))
            signal = pre_activations
            if activation.name == "relu":
                signal = [self._encode_relu(*neuron) for neuron in zip(pre_activations, low.tolist(), high.tolist())]
                low, high = np.maximum(low, 0), np.maximum(high, 0)
        self._outputs = signal

    def _encode_relu(self, pre_activation, low, high):
        solver = self._solver
        if low >= 0:
            return pre_activation
        value = solver.addVariable(0, max(high, 0))
        if high > 0:
            columns = np.array([value.index, pre_activation.index, solver.addBinary().index], np.int32)
            solver.addRow(0, np.inf, 3, columns, [1, -1, 0])
            solver.addRow(-np.inf, -low, 3, columns, [1, -1, -low])
            solver.addRow(-np.inf, 0, 3, columns, [1, 0, -high])
        return value

    def maximise(self, output, sign, gap=0.0, seconds=np.inf):
        """Return the input that maximises sign * output, and whether it is proved within `gap` of the optimum."""
        solver = self._solver
        for option, value in (("mip_rel_gap", 0.0), ("mip_abs_gap", gap), ("time_limit", seconds)):
            solver.setOptionValue(option, value)
        solver.clearSolver()
        solver.maximize(sign * self._outputs[output])
        return solver.vals(self._inputs), solver.getModelStatus() == highspy.HighsModelStatus.kOptimal


def solve_extrema(engine, low, high):
    """Return raw inputs that minimise and maximise each output, or None if HiGHS does not finish."""
    program = BigMProgram(engine.layers, *np.sort(engine.apply_input_transform(np.array([low, high])), axis=0))
    points, solved = zip(
        *(program.maximise(k, sign, seconds=5.0) for k in range(engine.output_count) for sign in (1, -1))
    )
    return np.clip(engine.invert_input_transform(np.array(points)), low, high) if all(solved) else None


def enumerate_tree_cells(engine, low, high):
    """Return one raw input from every cell of the grid that a tree ensemble's thresholds define."""
    coordinates = []
    for index, ends in enumerate(np.sort(engine.apply_input_transform(np.array([low, high])), axis=0).T):
        thresholds = engine.values[~engine.is_leaf & (engine.split_inputs == index)]
        edges = np.unique(np.clip([*ends, *thresholds], *ends))
        coordinates.append([edges[0], *(edges[:-1] / 2 + edges[1:] / 2)])
    return np.clip(engine.invert_input_transform(np.array(list(itertools.product(*coordinates)))), low, high)


def draw_box_samples(rng, low, high, count):
    """Return points in the box's interior, on its faces, at its corners, and near 0 in case the box is huge."""
    fractions = rng.random((count, len(low)))
    fractions = np.where(
        rng.random(fractions.shape) < rng.choice([0, 0.7, 1], (count, 1)), fractions.round(), fractions
    )
    return np.clip(
        np.vstack([low * (1 - fractions) + high * fractions, rng.normal(size=(count // 8, len(low)))]), low, high
    )


def run_local_search(rng, score, low, high, starts, population_size=100, steps=100):
    """Return one maximising input per column of `score`, by stochastic hill climbing from the best of `starts`."""
    best = []
    for column, first_scores in enumerate(score(starts).T):
        chosen = np.resize(np.argsort(-first_scores), population_size)
        points, scores = starts[chosen], first_scores[chosen]
        for step, step_size in enumerate(np.geomspace(1, 0.003, steps)):
            if step % 20 == 19:  # truncation selection: keep the better half
                better = np.resize(np.argsort(-scores)[: population_size // 2], population_size)
                points, scores = points[better], scores[better]
            moves = rng.normal(size=points.shape) * (rng.random(points.shape) < max(0.3, 1 / len(low)))
            moved = np.clip(points + moves * step_size * (high / 2 - low / 2), low, high)
            new_scores = score(moved)[:, column]
            points, scores = np.where((new_scores > scores)[:, None], moved, points), np.fmax(scores, new_scores)
        best.append(points[np.argsort(-scores)[0]])
    return np.array(best)
