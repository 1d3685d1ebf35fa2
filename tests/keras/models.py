"""Small Keras networks that between them use every operator that `motenet import` accepts."""

import random
from collections.abc import Callable
from typing import Any

import keras
from keras import layers as L

Tensor = Any
Network = Callable[[Tensor], Tensor]


def chain(*layers: Network) -> Network:
    def apply(x: Tensor) -> Tensor:
        for layer in layers:
            x = layer(x)
        return x

    return apply


def convolutions(x: Tensor) -> Tensor:
    return chain(
        L.Conv2D(5, (3, 2), strides=(2, 1), padding="same", activation="relu6"),
        L.DepthwiseConv2D(3, depth_multiplier=2, padding="same", use_bias=False),
        L.Conv2D(7, 1, use_bias=False, activation="relu"),
        L.SeparableConv2D(6, 2, strides=2),
        L.ZeroPadding2D(1),
        L.Conv2D(4, 3, strides=2, padding="same", groups=2),
    )(x)


def dilated(x: Tensor) -> Tensor:
    return chain(
        L.Conv2D(4, 3, dilation_rate=2, padding="same", activation="relu"),
        L.DepthwiseConv2D(3, dilation_rate=2, padding="same"),
        L.Conv2D(3, 2, dilation_rate=(3, 2)),
    )(x)


def dilated_signal(x: Tensor) -> Tensor:
    return chain(
        L.Conv1D(5, 3, dilation_rate=2, padding="causal", activation="relu"),
        L.Conv1D(4, 2, dilation_rate=4, padding="same", use_bias=False),
        L.BatchNormalization(),
        L.ReLU(),
        L.DepthwiseConv1D(3, dilation_rate=2, padding="same"),
        L.Conv1D(3, 3, dilation_rate=3),
    )(x)


def dilated_unbiased(x: Tensor) -> Tensor:
    return chain(
        L.Conv2D(5, 3, dilation_rate=2, padding="same", use_bias=False, activation="relu"),
        L.SeparableConv2D(3, 2, dilation_rate=3),
    )(x)


def signal(x: Tensor) -> Tensor:
    return chain(
        L.Conv1D(7, 5, strides=2, padding="causal", activation="relu"),
        L.MaxPooling1D(2),
        L.SeparableConv1D(6, 3, padding="same", use_bias=False),
        L.BatchNormalization(),
        L.ReLU(),
        L.ZeroPadding1D((2, 1)),
        L.AveragePooling1D(3, 2, padding="same"),
        L.GlobalAveragePooling1D(),
        L.Dense(4, activation="softmax"),
    )(x)


def column(x: Tensor) -> Tensor:
    return chain(
        L.ZeroPadding2D(((2, 1), (0, 0))),
        L.Conv2D(5, (4, 1), activation="relu"),
        L.MaxPooling2D((3, 1)),
        L.DepthwiseConv2D((3, 1), padding="same", dilation_rate=(2, 1)),
        L.ZeroPadding2D((0, 1)),
        L.Conv2D(2, (2, 1)),
    )(x)


def pools(x: Tensor) -> Tensor:
    return chain(
        L.ZeroPadding2D(((1, 0), (2, 1))),
        L.Conv2D(3, 3, strides=2),
        L.MaxPooling2D(3, 2, padding="same"),
        L.ZeroPadding2D(1),
        L.MaxPooling2D(2, 1),
        L.AveragePooling2D((2, 3), (1, 2), padding="same"),
        L.ReLU(),
        L.Flatten(),
    )(x)


def activations(x: Tensor) -> Tensor:
    each = [L.LeakyReLU(0.2), L.Activation("tanh"), L.Activation("sigmoid"), L.ReLU(), L.ReLU(6.0)]
    return L.Concatenate()([L.Dense(5)(activation(x)) for activation in each])


def hard_swish(x: Tensor) -> Tensor:
    """On inputs of three sizes, for which its int8 form takes different paths."""
    swish = L.Activation("hard_swish")
    return L.Concatenate()([L.Dense(9)(swish(gain * x)) for gain in (1.0, 0.2, 0.03)])


def late_batch_norm(x: Tensor) -> Tensor:
    return chain(
        L.Rescaling(1 / 127.5, -1),
        L.Conv2D(5, 3, activation="relu"),
        L.BatchNormalization(),
        L.MaxPooling2D(),
        L.Dropout(0.2),
        L.Flatten(),
        L.Dense(7, activation="relu"),
        L.BatchNormalization(),
        L.Dense(3, activation="softmax"),
    )(x)


def excite(x: Tensor) -> Tensor:
    channels = x.shape[-1]
    pool = L.GlobalAveragePooling2D() if len(x.shape) == 4 else L.GlobalAveragePooling1D()
    gates = L.Dense(channels, activation="sigmoid")(L.Dense(3, activation="relu")(pool(x)))
    return L.Multiply()([x, L.Reshape((1,) * (len(x.shape) - 2) + (channels,))(gates)])


def residual(x: Tensor) -> Tensor:
    x = L.Conv2D(5, 3, padding="same", activation="relu")(x)
    branch = excite(L.Conv2D(5, 3, padding="same")(x))
    x = L.ReLU()(L.Add()([x, branch]))
    return L.Dense(4, use_bias=False)(L.GlobalAveragePooling2D()(x))


def branches(x: Tensor) -> Tensor:
    towers = [L.Conv2D(2, 1)(x), L.Conv2D(3, 3, padding="same")(x), L.MaxPooling2D(3, 1, "same")(x)]
    x = L.Concatenate()(towers)
    x = L.Concatenate(axis=1)([x, L.Activation("tanh")(x)])
    x = L.Concatenate(axis=2)([x, x])
    return keras.ops.mean(keras.ops.mean(x, axis=1, keepdims=True), axis=3)


def sequence(x: Tensor) -> Tensor:
    x = L.Dense(6, activation="relu")(x)
    x = L.Dense(5, activation="softmax")(x)
    return L.Multiply()([x, keras.ops.mean(x, axis=1, keepdims=True)])


def standardised(x: Tensor) -> Tensor:
    x = L.Normalization(mean=[0.1, -0.2, 0.3], variance=[0.5, 2.0, 1.0])(x)
    x = L.Conv1D(5, 3, activation="relu")(x)
    return L.Dense(1, activation="sigmoid")(L.GlobalMaxPooling1D()(x))


def classifier(x: Tensor) -> Tensor:
    return chain(
        L.Conv2D(4, 3, activation="relu"),
        L.MaxPooling2D(),
        L.Flatten(),
        L.Dense(32, activation="relu"),
        L.Dense(5, activation="softmax"),
    )(x)


def digits(x: Tensor) -> Tensor:
    return chain(
        L.Reshape((28, 28, 1)),
        L.AveragePooling2D(4),
        L.Flatten(),
        L.Dense(24, activation="relu"),
        L.Dense(10, activation="softmax"),
    )(x)


def yes_or_no(x: Tensor) -> Tensor:
    return L.Dense(1, activation="sigmoid")(L.Dense(8, activation="relu")(x))


def unsupported(x: Tensor) -> Tensor:
    x = L.ELU()(L.Conv2DTranspose(2, 3)(x))
    return L.Subtract()([x, L.Conv2D(2, 1)(x)])[:, 1:]


def random_shape(rng: random.Random) -> tuple[int, ...]:
    return (*(rng.randint(6, 20) for _ in range(rng.choice([1, 2, 2]))), rng.randint(1, 5))


def random_layer(rng: random.Random, x: Tensor) -> Tensor:
    """One of the things that users put in a network, on a signal or on a picture."""
    rank, channels = len(x.shape) - 2, x.shape[-1]

    def layer(name: str, *arguments: Any, **options: Any) -> Tensor:
        return getattr(L, f"{name}{rank}D")(*arguments, **options)(x)

    filters, size = rng.randint(1, 11), rng.randint(1, 4)
    stride, dilation = rng.choice([(1, 1), (1, 1), (2, 1), (3, 1), (1, 2), (1, 3)])
    fits = min(x.shape[1:-1]) > size * dilation
    padding = rng.choice(["same", "valid"]) if fits else "same"
    activation = rng.choice([None, "relu", "relu", "relu6", "tanh", "sigmoid", "leaky_relu"])
    options = {"strides": stride, "dilation_rate": dilation, "padding": padding}
    options |= {"activation": activation, "use_bias": rng.random() < 0.7}
    causal = options | {"padding": "causal"} if rank == 1 else options
    choices: list[Callable[[], Tensor]] = [
        lambda: layer("Conv", filters, size, **options),
        lambda: layer("Conv", filters, size, **causal),
        lambda: L.ReLU()(L.BatchNormalization()(layer("Conv", filters, size, **options))),
        lambda: layer("DepthwiseConv", size, depth_multiplier=rng.randint(1, 3), **options),
        lambda: layer("SeparableConv", filters, size, **options),
        lambda: layer("MaxPooling", size, stride, padding),
        lambda: layer("AveragePooling", size, stride, padding),
        lambda: layer("ZeroPadding", rng.randint(1, 2)),
        lambda: L.BatchNormalization()(x),
        lambda: L.Activation(activation or "relu")(x),
        lambda: L.Dense(filters, activation=activation)(x),
        lambda: L.Add()([x, layer("Conv", channels, size, padding="same", dilation_rate=dilation)]),
        lambda: L.Multiply()([x, layer("Conv", 1, 1, activation="sigmoid")]),
        lambda: L.Concatenate()([x, layer("Conv", filters, 1, activation=activation)]),
        lambda: excite(x),
    ]
    return rng.choice(choices)()


def random_network(seed: int) -> Network:
    def apply(x: Tensor) -> Tensor:
        rng = random.Random(seed)
        for _ in range(rng.randint(3, 8)):
            x = random_layer(rng, x)
        pool = rng.choice(["GlobalAveragePooling", "GlobalAveragePooling", "GlobalMaxPooling"])
        x = rng.choice([L.Flatten(), getattr(L, f"{pool}{len(x.shape) - 2}D")()])(x)
        activation = rng.choice([None, "softmax", "softmax", "sigmoid"])
        return L.Dense(rng.randint(2, 12), activation=activation)(x)

    return apply
