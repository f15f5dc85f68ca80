"""A friction model as ONNX and XML, and a second one that was trained on more data."""

import numpy as np
from skl2onnx import to_onnx
from sklearn.neural_network import MLPRegressor

from corpus.xml_writer import convert_sklearn, render_document


def build_hand_over_files():
    rng = np.random.default_rng(2)
    x = np.round(rng.uniform([-3, 0], [3, 1], (400, 2)), 3)
    torque = 40 * np.tanh(x[:, 0]) * (0.6 + 0.4 * x[:, 1])
    files = {}
    for directory, row_count, wear, version in (
        ("plant/models", 200, 1, "1.0.0.0"),
        ("retrained", 400, 1.1, "1.1.0.0"),
    ):
        net = MLPRegressor(hidden_layer_sizes=(8,), activation="tanh", solver="lbfgs", max_iter=400, random_state=0)
        net.fit(x[:row_count], torque[:row_count] * wear)
        table = "".join(f"{speed},{load},{y:.9g}\n" for (speed, load), y in zip(x[:24], net.predict(x[:24])))
        vectors = "retrained/torque.vectors.csv" if directory == "retrained" else "plant/predictions.csv"
        files[vectors] = "speed,load,torque\n" + table
        files[f"{directory}/torque.onnx"] = to_onnx(net, x[:1].astype(np.float32)).SerializeToString()
        files[f"{directory}/torque.xml"] = render_document(convert_sklearn(net), description={"modelVersion": version})
    return files
