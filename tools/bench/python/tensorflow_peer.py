"""The workloads in TensorFlow. Usage: python tensorflow_peer.py [--xla] WORKLOAD"""

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow import Tensor

import inputs
from inputs import Affine, Block, ConvNet, Floats, Labels, Transformer
from timing import Call, serve

XLA = "--xla" in sys.argv


def without_copy(result: Tensor) -> object:
    """The buffer protocol shares a tensor's memory, where `numpy()` would copy it."""
    return np.asarray(memoryview(result))


def graph_call(function: Callable[..., Tensor], *arrays: object) -> Call:
    graph, arguments = tf.function(function, jit_compile=XLA), [tf.constant(array) for array in arrays]
    return lambda: without_copy(graph(*arguments))


def training_call(
    loss_of: Callable[[Any, Tensor, Tensor], Tensor], initial: object, x: Floats | Labels, y: Labels
) -> Call:
    model = inputs.map_leaves(tf.Variable, initial)
    weights = list(inputs.leaves(model))
    means, variances = ([tf.Variable(tf.zeros(weight.shape)) for weight in weights] for _ in range(2))
    steps = tf.Variable(0, dtype=tf.float32)
    beta1, beta2 = inputs.ADAM_BETAS

    def adam_step(x: Tensor, y: Tensor) -> Tensor:
        with tf.GradientTape() as tape:
            loss = loss_of(model, x, y)
        count = steps.assign_add(1)
        scalars = {
            "lr": inputs.LEARNING_RATE,
            "beta1": beta1,
            "beta2": beta2,
            "beta1_power": tf.pow(beta1, count),
            "beta2_power": tf.pow(beta2, count),
            "epsilon": inputs.ADAM_EPSILON,
        }
        # One kernel for each weight. Keras's optimiser would run a dozen.
        for weight, mean, variance, grad in zip(
            weights, means, variances, tape.gradient(loss, weights), strict=True
        ):
            dense_grad = tf.convert_to_tensor(grad)
            tf.raw_ops.ResourceApplyAdam(
                var=weight.handle, m=mean.handle, v=variance.handle, grad=dense_grad, **scalars
            )
        return loss

    return graph_call(adam_step, x, y)


def linear(layer: Affine[Tensor], x: Tensor) -> Tensor:
    # Grappler fuses `bias_add` into the product, but not a plain `+`.
    return tf.nn.bias_add(tf.matmul(x, layer.weight), layer.bias)


def layer_norm(layer: Affine[Tensor], x: Tensor) -> Tensor:
    centred = x - tf.reduce_mean(x, axis=-1, keepdims=True)
    variance = tf.reduce_mean(centred * centred, axis=-1, keepdims=True)
    return centred * tf.math.rsqrt(variance + inputs.NORM_EPSILON) * layer.weight + layer.bias


def gelu(x: Tensor) -> Tensor:
    """The tanh form, in products: TensorFlow's own cubes with a slow `pow`."""
    slope = math.sqrt(2 / math.pi)
    return x * (0.5 + 0.5 * tf.tanh(x * (slope + slope * 0.044715 * tf.square(x))))


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits))


def matmul() -> Call:
    def product(left: Tensor, right: Tensor) -> Tensor:
        return tf.matmul(left, right)

    return graph_call(product, *inputs.matmul())


def mlp() -> Call:
    def loss_of(layers: tuple[Affine[Tensor], ...], x: Tensor, labels: Tensor) -> Tensor:
        *hidden, output = layers
        for layer in hidden:
            x = tf.nn.relu(linear(layer, x))
        return cross_entropy(linear(output, x), labels)

    return training_call(loss_of, *inputs.mlp())


def cnn() -> Call:
    def loss_of(model: ConvNet[Tensor], x: Tensor, labels: Tensor) -> Tensor:
        for layer in model.convolutions:
            x = tf.nn.conv2d(x, layer.weight, strides=1, padding="SAME")
            x = tf.nn.relu(tf.nn.bias_add(x, layer.bias))
            x = tf.nn.max_pool2d(x, ksize=2, strides=2, padding="VALID")
        features = tf.nn.relu(linear(model.hidden, tf.reshape(x, [len(x), -1])))
        return cross_entropy(linear(model.output, features), labels)

    return training_call(loss_of, *inputs.cnn())


def gpt() -> Call:
    def self_attention(block: Block[Tensor], rows: Tensor, batch: int, length: int) -> Tensor:
        parts = tf.reshape(linear(block.qkv, rows), [batch, length, 3, inputs.ATTENTION_HEADS, -1])
        query, key, value = tf.unstack(tf.transpose(parts, perm=[2, 0, 3, 1, 4]))
        hide_future = np.triu(np.full((length, length), -1e9, np.float32), k=1)
        scores = tf.matmul(query, key, transpose_b=True) * (1 / math.sqrt(key.shape[-1])) + hide_future
        mixed = tf.matmul(tf.nn.softmax(scores), value)
        return linear(block.projection, tf.reshape(tf.transpose(mixed, perm=[0, 2, 1, 3]), rows.shape))

    def loss_of(model: Transformer[Tensor], tokens: Tensor, targets: Tensor) -> Tensor:
        embedded = tf.gather(model.tokens, tokens) + model.positions
        rows = tf.reshape(embedded, [-1, embedded.shape[-1]])
        for block in model.blocks:
            rows += self_attention(block, layer_norm(block.attention_norm, rows), *tokens.shape)
            rows += linear(block.contract, gelu(linear(block.expand, layer_norm(block.mlp_norm, rows))))
        logits = linear(model.head, layer_norm(model.final_norm, rows))
        return cross_entropy(logits, tf.reshape(targets, shape=[-1]))

    return training_call(loss_of, *inputs.gpt())


def lstm() -> Call:
    def loss_and_grads(weight: Tensor, bias: Tensor, sequence: Tensor) -> tuple[Tensor, Affine[Tensor]]:
        gates = Affine(weight, bias)
        hidden = cell = tf.zeros([sequence.shape[1], len(bias) // 4])
        with tf.GradientTape() as tape:
            tape.watch(gates)
            for time in tf.range(len(sequence)):
                joined = tf.concat([sequence[time], hidden], axis=1)
                write, forget, candidate, output = tf.split(linear(gates, joined), 4, axis=1)
                cell = tf.sigmoid(forget) * cell + tf.sigmoid(write) * tf.tanh(candidate)
                hidden = tf.sigmoid(output) * tf.tanh(cell)
            loss = tf.reduce_mean(tf.square(hidden))
        return loss, tape.gradient(loss, gates)

    graph = tf.function(loss_and_grads, jit_compile=XLA)
    arguments = [tf.constant(array) for array in inputs.leaves(inputs.lstm())]
    return lambda: without_copy(graph(*arguments)[1].weight)


def mandelbrot() -> Call:
    def escape_counts(x: Tensor, y: Tensor) -> Tensor:
        real = imaginary = tf.zeros(x.shape)
        bounded, counts, iteration = tf.fill(x.shape, True), tf.zeros(x.shape, tf.int32), tf.constant(0)
        while tf.logical_and(tf.reduce_any(bounded), iteration < inputs.ESCAPE_LIMIT):
            next_real = tf.where(bounded, real * real - imaginary * imaginary + x, real)
            imaginary = tf.where(bounded, 2 * real * imaginary + y, imaginary)
            real = next_real
            counts += tf.cast(bounded, counts.dtype)
            bounded = real * real + imaginary * imaginary <= 4
            iteration += 1
        return counts

    return graph_call(escape_counts, *inputs.mandelbrot())


def collatz() -> Call:
    def total_steps(limit: Tensor) -> Tensor:
        start, steps = tf.ones_like(limit), tf.zeros_like(limit)
        while start <= limit:
            n = start
            while n != 1:
                n = n // 2 if n % 2 == 0 else n * 3 + 1
                steps += 1
            start += 1
        return steps

    return graph_call(total_steps, inputs.COLLATZ_LIMIT)


def norm() -> Call:
    def normalise(x: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
        return tf.nn.softmax(gelu(layer_norm(Affine(gain, bias), x)))

    return graph_call(normalise, *inputs.leaves(inputs.norm()))


def call() -> Call:
    def double_plus_one(x: Tensor) -> Tensor:
        return x * 2 + 1

    return graph_call(double_plus_one, inputs.call())


if __name__ == "__main__":
    workloads = matmul, mlp, cnn, gpt, lstm, mandelbrot, collatz, norm, call
    serve({prepare.__name__: prepare for prepare in workloads})
