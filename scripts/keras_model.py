"""Writes a small convolutional and recurrent network with random weights, as Keras 2 would save it to HDF5."""

import json
import sys
from dataclasses import dataclass, field

import h5py
import numpy as np

VERSION = "2.2.4"
INITIALIZER = {"class_name": "Zeros", "config": {}}


@dataclass
class Layer:
    kind: str
    name: str
    settings: dict[str, object]
    weights: dict[str, tuple[int, ...]] = field(default_factory=dict)

    def config(self) -> dict[str, object]:
        initializers = {f"{name.removesuffix('_kernel')}_initializer": INITIALIZER for name in self.weights}
        return {"class_name": self.kind, "config": {"name": self.name, **initializers, **self.settings}}


def convolution(name: str, inputs: int, filters: int, padding: str, **more: object) -> Layer:
    window = {"kernel_size": [3, 3], "strides": [1, 1], "dilation_rate": [1, 1], "padding": padding}
    settings = {"filters": filters, "data_format": "channels_last", "activation": "relu", "use_bias": True}
    return Layer("Conv2D", name, window | settings | more, {"kernel": (3, 3, inputs, filters), "bias": (filters,)})


def batch_norm(name: str, channels: int) -> Layer:
    settings = {"axis": -1, "momentum": 0.99, "epsilon": 1e-3, "center": True, "scale": True}
    weights = ("gamma", "beta", "moving_mean", "moving_variance")
    return Layer("BatchNormalization", name, {**settings}, dict.fromkeys(weights, (channels,)))


def pooling(kind: str, name: str) -> Layer:
    window = {"pool_size": [2, 2], "strides": [2, 2], "padding": "valid"}
    return Layer(kind, name, {**window, "data_format": "channels_last"})


def lstm(name: str, inputs: int, units: int) -> Layer:
    gates = {"activation": "tanh", "recurrent_activation": "sigmoid", "unit_forget_bias": True, "use_bias": True}
    settings = {"units": units, "return_sequences": False, "unroll": False, "dropout": 0.0, "recurrent_dropout": 0.0}
    weights = {"kernel": (inputs, 4 * units), "recurrent_kernel": (units, 4 * units), "bias": (4 * units,)}
    return Layer("LSTM", name, {**gates, **settings}, weights)


def dense(name: str, inputs: int, units: int) -> Layer:
    settings = {"units": units, "activation": "softmax", "use_bias": True}
    return Layer("Dense", name, settings, {"kernel": (inputs, units), "bias": (units,)})


LAYERS = [
    convolution("first", 3, 8, "same", batch_input_shape=[None, 28, 20, 3], dtype="float32"),
    batch_norm("norm", 8),
    pooling("MaxPooling2D", "largest"),
    convolution("second", 8, 12, "valid"),
    pooling("AveragePooling2D", "average"),
    Layer("Reshape", "rows", {"target_shape": [6, 48]}),
    lstm("memory", 48, 16),
    dense("classes", 16, 10),
]


def write(path: str) -> None:
    random = np.random.default_rng(1)
    model = {"class_name": "Sequential", "config": {"name": "model", "layers": [layer.config() for layer in LAYERS]}}
    with h5py.File(path, "w") as file:
        file.attrs.update(keras_version=VERSION, backend="tensorflow", model_config=json.dumps(model))
        for layer in LAYERS:
            group = file.create_group(f"model_weights/{layer.name}")
            paths = [f"{layer.name}/{name}:0" for name in layer.weights]
            group.attrs["weight_names"] = np.array(paths, dtype="S")
            for name, shape in layer.weights.items():
                # Scaled so that no layer saturates, and the prediction depends on the input.
                values = random.normal(0, np.sqrt(2 / np.prod(shape[:-1] or shape)), shape)
                if name in ("gamma", "moving_variance"):
                    values = np.exp(values)
                group[f"{layer.name}/{name}:0"] = values.astype(np.float32)


if __name__ == "__main__":
    write(sys.argv[1])
