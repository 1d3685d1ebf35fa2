"""Writes .tflite files and TensorFlow Lite Micro's outputs for them.

The fixtures were made with the PyPI packages tensorflow-cpu 2.22.1 and tflite-micro
0.dev20261023182759. The two `digits` networks are trained on MNIST: see trainer/mnist/README.md.

    python generate.py fixtures            the committed fixtures
    python generate.py DIR --random 100    random networks, for MOTENET_TFLITE=DIR cargo test
"""

import argparse
import contextlib
import gzip
import io
import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import keras
import models
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from tensorflow.lite.python import schema_py_generated as schema
from tflite_micro.python.tflite_micro import runtime

Array = NDArray[Any]


@dataclass(frozen=True)
class Fixture:
    name: str
    network: models.Network
    shape: tuple[int, ...]
    batch: int | None = None
    weights: Literal["int8", "float32", "float16", "dynamic"] = "int8"
    ends: Literal["int8", "uint8", "float32"] = "int8"
    per_channel: bool = True
    limits: tuple[float, float] = (-1.0, 1.5)
    seed: int = 1
    training: Callable[[], tuple[Array, Array]] | None = None


def mnist() -> tuple[Array, Array]:
    folder = Path(__file__).parents[2] / "trainer/mnist"
    images = gzip.decompress((folder / "train-images-idx3-ubyte.gz").read_bytes())[16:]
    labels = gzip.decompress((folder / "train-labels-idx1-ubyte.gz").read_bytes())[8:]
    pixels = np.frombuffer(images, np.uint8).reshape(-1, 28, 28)
    return pixels / np.float32(255), np.frombuffer(labels, np.uint8)


def first_is_larger() -> tuple[Array, Array]:
    pairs = np.random.default_rng(1).uniform(-1, 1.5, (20_000, 2))
    return pairs, pairs[:, 0] > pairs[:, 1]


FIXTURES = [
    Fixture("convolutions", models.convolutions, (9, 8, 3)),
    Fixture("dilated_unbiased", models.dilated_unbiased, (12, 12, 2)),
    Fixture("dilated_dynamic_batch", models.dilated, (9, 8, 2)),
    Fixture("dilated_batch_1", models.dilated, (9, 8, 2), batch=1),
    Fixture("dilated_signal_dynamic_batch", models.dilated_signal, (21, 3)),
    Fixture("dilated_signal_batch_1", models.dilated_signal, (21, 3), batch=1),
    Fixture("signal", models.signal, (33, 3)),
    Fixture("column", models.column, (20, 1, 3), batch=1),
    Fixture("pools", models.pools, (11, 12, 1), batch=1),
    Fixture("activations", models.activations, (7,), limits=(-9.0, 9.0)),
    Fixture("hard_swish", models.hard_swish, (40,), limits=(-7.0, 9.0)),
    Fixture("float_hard_swish", models.hard_swish, (40,), weights="float32", limits=(-7.0, 9.0)),
    Fixture("late_batch_norm", models.late_batch_norm, (8, 8, 3), ends="uint8", limits=(0, 255)),
    Fixture("residual", models.residual, (6, 7, 3), ends="float32"),
    Fixture("branches", models.branches, (5, 4, 2)),
    Fixture("sequence_batch_1", models.sequence, (7, 3), batch=1),
    Fixture("float_sequence", models.sequence, (7, 3), weights="float32"),
    Fixture("standardised", models.standardised, (12, 3)),
    Fixture("per_tensor", models.classifier, (8, 8, 1), per_channel=False, limits=(0, 1)),
    Fixture("float16", models.classifier, (8, 8, 1), weights="float16"),
    Fixture("dynamic_range", models.classifier, (8, 8, 1), weights="dynamic"),
    Fixture("float_dilated", models.dilated_signal, (21, 3), weights="float32"),
    Fixture("float_residual", models.residual, (6, 7, 3), weights="float32"),
    Fixture("float_standardised", models.standardised, (12, 3), weights="float32"),
    Fixture("float_batch_norm", models.late_batch_norm, (8, 8, 3), weights="float32"),
    Fixture("digits", models.digits, (28, 28), limits=(0, 1), training=mnist),
    Fixture("float_digits", models.digits, (28, 28), weights="float32", training=mnist),
    Fixture("yes_or_no", models.yes_or_no, (2,), training=first_is_larger),
    Fixture("float_yes_or_no", models.yes_or_no, (2,), weights="float32", training=first_is_larger),
    Fixture("unsupported", models.unsupported, (5, 5, 1), weights="float32"),
]


def random_fixture(seed: int) -> Fixture:
    rng = random.Random(seed)
    return Fixture(
        f"random_{seed}",
        models.random_network(seed),
        models.random_shape(rng),
        batch=rng.choice([None, None, 1]),
        weights="float32" if rng.random() < 0.15 else "int8",
        ends=rng.choice(("int8", "int8", "uint8", "float32")),
        per_channel=rng.random() < 0.75,
        limits=rng.choice([(0.0, 1.0), (-1.0, 1.0), (-2.0, 7.0)]),
        seed=seed,
    )


def build(fixture: Fixture) -> Any:
    """The network, with random weights in place of the zeros and ones that Keras starts from."""
    rng = np.random.default_rng(fixture.seed)
    keras.backend.clear_session()
    x = keras.Input(fixture.shape, batch_size=fixture.batch)
    model = keras.Model(x, fixture.network(x))
    for weight in model.weights:
        if weight.name in ("gamma", "moving_variance"):
            weight.assign(rng.uniform(0.5, 1.5, weight.shape))
        elif len(weight.shape) == 1:
            weight.assign(rng.normal(0, 0.3, weight.shape))
        elif len(weight.shape) > 1:
            weight.assign(rng.normal(0, 1.5 / np.prod(weight.shape[:-1]) ** 0.5, weight.shape))
    if fixture.training:
        loss = "binary" if model.output_shape[-1] == 1 else "sparse_categorical"
        model.compile(keras.optimizers.Adam(0.01), f"{loss}_crossentropy")
        model.fit(*fixture.training(), batch_size=128, epochs=2, shuffle=False, verbose=0)
    return model


def samples(fixture: Fixture, count: int) -> Array:
    rng = np.random.default_rng(fixture.seed)
    values = rng.uniform(*fixture.limits, (count, *fixture.shape)).astype(np.float32)
    values[-2], values[-1] = fixture.limits
    return values


def convert(fixture: Fixture) -> bytes:
    converter = tf.lite.TFLiteConverter.from_keras_model(build(fixture))
    if fixture.weights != "float32":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if fixture.weights == "float16":
        converter.target_spec.supported_types = [tf.float16]
    if fixture.weights == "int8":
        converter.representative_dataset = lambda: ([x[None]] for x in samples(fixture, 20))
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = tf.as_dtype(fixture.ends)
        converter.inference_output_type = tf.as_dtype(fixture.ends)
        converter._experimental_disable_per_channel_quantization_for_dense_layers = (
            not fixture.per_channel
        )
    with contextlib.redirect_stdout(io.StringIO()):
        return bytes(converter.convert())


def operator_codes(file: bytes) -> list[int]:
    model = schema.ModelT.InitFromPackedBuf(file)
    return [model.operatorCodes[op.opcodeIndex].builtinCode for op in model.subgraphs[0].operators]


def beyond_micro(file: bytes) -> bool:
    """A dynamic batch brings one operator that the oracle gets wrong, and one that it lacks."""
    codes = {schema.BuiltinOperator.SPACE_TO_BATCH_ND, schema.BuiltinOperator.REDUCE_PROD}
    return not codes.isdisjoint(operator_codes(file))


def logits_tensor(file: bytes) -> int | None:
    """The input of a final softmax."""
    operators = schema.ModelT.InitFromPackedBuf(file).subgraphs[0].operators
    conversions = (schema.BuiltinOperator.QUANTIZE, schema.BuiltinOperator.DEQUANTIZE)
    pairs = zip(operator_codes(file), operators, strict=True)
    code, last = [pair for pair in pairs if pair[0] not in conversions][-1]
    return int(last.inputs[0]) if code == schema.BuiltinOperator.SOFTMAX else None


def micro_vectors(fixture: Fixture, file: bytes, count: int) -> dict[str, Array]:
    keep = runtime.InterpreterConfig.kPreserveAllTensors
    micro = runtime.Interpreter.from_bytes(file, arena_size=1 << 25, intrepreter_config=keep)
    inputs, dtype = samples(fixture, count), micro.get_input_details(0)["dtype"]
    if dtype != np.float32:
        low, high = fixture.limits
        inputs = (np.round((inputs - low) / (high - low) * 255) + np.iinfo(dtype).min).astype(dtype)
    outputs, logits, tensor = [], [], logits_tensor(file)
    for sample in inputs:
        micro.set_input(sample[None], 0)
        micro.invoke()
        outputs.append(micro.get_output(0)[0].copy())
        if tensor is not None:
            logits.append(micro.GetTensor(tensor, 0)["tensor_data"][0].copy())
    vectors = {"inputs": inputs, "outputs": np.array(outputs)}
    return vectors | {"logits": np.array(logits)} if logits else vectors


def vectors(fixture: Fixture, file: bytes, count: int) -> dict[str, Array]:
    if fixture.weights in ("float16", "dynamic"):
        # TensorFlow Lite Micro runs neither kind, so the reference is Keras before rounding.
        inputs = samples(fixture, count)
        return {"inputs": inputs, "outputs": np.array(build(fixture)(inputs))}
    if beyond_micro(file):
        file = convert(replace(fixture, batch=1))
    return micro_vectors(fixture, file, count)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--random", type=int, default=0, help="how many random networks")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for fixture in [random_fixture(seed) for seed in range(arguments.random)] or FIXTURES:
        file = convert(fixture)
        if arguments.random and fixture.weights == "int8" and beyond_micro(file):
            # Only the batch-1 export has exact vectors.
            file = convert(replace(fixture, batch=1))
        (arguments.folder / f"{fixture.name}.tflite").write_bytes(file)
        count = 64 if arguments.random else 3 if fixture.training is mnist else 8
        if fixture.network is not models.unsupported:
            for kind, array in vectors(fixture, file, count).items():
                np.save(arguments.folder / f"{fixture.name}.{kind}.npy", array)


if __name__ == "__main__":
    main()
