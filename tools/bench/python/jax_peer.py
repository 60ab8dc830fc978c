"""The workloads in JAX. Usage: python jax_peer.py WORKLOAD"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax, nn

import inputs
from inputs import Affine, Block, ConvNet, Floats, Labels, ResNet, Transformer
from timing import Call, serve

# Each call waits for its result, so handing it to another thread would only add latency.
jax.config.update("jax_cpu_enable_async_dispatch", False)


class TrainState[Model](NamedTuple):
    model: Model
    mean: Model
    variance: Model
    steps: Array


def compiled_call(function: Callable[..., Array], *arguments: object) -> Call:
    compiled, on_device = jax.jit(function), jax.device_put(arguments)
    return lambda: compiled(*on_device).block_until_ready()


def training_call[Model](
    loss_of: Callable[[Model, Array, Array], Array], initial: object, x: Floats | Labels, y: Labels
) -> Call:
    beta1, beta2 = inputs.ADAM_BETAS

    def adam_step(state: TrainState[Model], x: Array, y: Array) -> tuple[TrainState[Model], Array]:
        loss, grads = jax.value_and_grad(loss_of)(state.model, x, y)
        steps = state.steps + 1
        # Both bias corrections are folded into one scalar, which leaves one division for each element.
        step_size = inputs.LEARNING_RATE * jnp.sqrt(1 - beta2**steps) / (1 - beta1**steps)
        mean = jax.tree.map(lambda old, grad: old * beta1 + grad * (1 - beta1), state.mean, grads)
        variance = jax.tree.map(lambda old, grad: old * beta2 + grad**2 * (1 - beta2), state.variance, grads)

        def descend(value: Array, mean: Array, variance: Array) -> Array:
            return value - step_size * mean / (jnp.sqrt(variance) + inputs.ADAM_EPSILON)

        return TrainState(jax.tree.map(descend, state.model, mean, variance), mean, variance, steps), loss

    compiled = jax.jit(adam_step, donate_argnames="state")
    model = jax.tree.map(jnp.array, initial)
    mean, variance = (jax.tree.map(jnp.zeros_like, model) for _ in range(2))
    state = TrainState(model, mean, variance, jnp.zeros((), jnp.float32))
    batch = jax.device_put((x, y))

    def call() -> float:
        nonlocal state
        state, loss = compiled(state, *batch)
        return float(loss)

    return call


def linear(layer: Affine[Array], x: Array) -> Array:
    return jnp.dot(x, layer.weight) + layer.bias


def perceptron(layers: tuple[Affine[Array], ...], x: Array) -> Array:
    *hidden, output = layers
    for layer in hidden:
        x = nn.relu(linear(layer, x))
    return linear(output, x)


def convolve(layer: Affine[Array], x: Array, stride: int = 1, groups: int = 1) -> Array:
    padding, layouts = [(len(layer.weight) // 2,) * 2] * 2, ("NHWC", "HWIO", "NHWC")
    sums = lax.conv_general_dilated(
        x, layer.weight, (stride, stride), padding, dimension_numbers=layouts, feature_group_count=groups
    )
    return sums + layer.bias


def layer_norm(layer: Affine[Array], x: Array) -> Array:
    centred = x - jnp.mean(x, axis=-1, keepdims=True)
    variance = jnp.mean(jnp.square(centred), axis=-1, keepdims=True)
    return centred * lax.rsqrt(variance + inputs.NORM_EPSILON) * layer.weight + layer.bias


def cross_entropy(logits: Array, labels: Array) -> Array:
    # XLA fuses a one-hot product, where a gather's gradient would be a scatter.
    return -jnp.mean(jnp.sum(nn.one_hot(labels, logits.shape[1]) * nn.log_softmax(logits), axis=1))


def matmul(*sizes: int) -> Call:
    return compiled_call(jnp.dot, *inputs.matmul(*sizes))


def mlp(batch: int = 128, widths: tuple[int, ...] = (784, 512, 256, 10)) -> Call:
    def loss_of(layers: tuple[Affine[Array], ...], x: Array, labels: Array) -> Array:
        return cross_entropy(perceptron(layers, x), labels)

    return training_call(loss_of, *inputs.mlp(batch, widths))


def cnn() -> Call:
    def max_pool(x: Array) -> Array:
        # A reduction over a reshape: the gradient of `reduce_window` is much slower on a CPU.
        batch, height, width, channels = x.shape
        return jnp.max(x.reshape(batch, height // 2, 2, width // 2, 2, channels), axis=(2, 4))

    def loss_of(model: ConvNet[Array], x: Array, labels: Array) -> Array:
        for layer in model.convolutions:
            x = max_pool(nn.relu(convolve(layer, x)))
        features = nn.relu(linear(model.hidden, lax.collapse(x, 1)))
        return cross_entropy(linear(model.output, features), labels)

    return training_call(loss_of, *inputs.cnn())


def gpt() -> Call:
    def self_attention(block: Block[Array], rows: Array, batch: int, length: int) -> Array:
        query, key, value = (
            part.reshape(batch, length, inputs.ATTENTION_HEADS, -1).transpose(0, 2, 1, 3)
            for part in jnp.split(linear(block.qkv, rows), 3, axis=1)
        )
        scores = jnp.matmul(query, key.mT) * (1 / np.sqrt(key.shape[-1]).item())
        visible = np.tril(np.ones((length, length), bool))
        mixed = jnp.matmul(nn.softmax(jnp.where(visible, scores, -1e9)), value)
        return linear(block.projection, mixed.transpose(0, 2, 1, 3).reshape(rows.shape))

    def loss_of(model: Transformer[Array], tokens: Array, targets: Array) -> Array:
        # One row for each token keeps every linear layer a plain matrix product.
        rows = lax.collapse(model.tokens[tokens] + model.positions, 0, 2)
        for block in model.blocks:
            rows += self_attention(block, layer_norm(block.attention_norm, rows), *tokens.shape)
            expanded = linear(block.expand, layer_norm(block.mlp_norm, rows))
            rows += linear(block.contract, nn.gelu(expanded, approximate=True))
        return cross_entropy(linear(model.head, layer_norm(model.final_norm, rows)), targets.reshape(-1))

    return training_call(loss_of, *inputs.gpt())


def lstm() -> Call:
    def loss_of(gates: Affine[Array], sequence: Array) -> Array:
        def advance(carry: tuple[Array, Array], x: Array) -> tuple[tuple[Array, Array], None]:
            hidden, cell = carry
            write, forget, candidate, output = jnp.hsplit(linear(gates, jnp.hstack([x, hidden])), 4)
            cell = nn.sigmoid(forget) * cell + nn.sigmoid(write) * jnp.tanh(candidate)
            return (nn.sigmoid(output) * jnp.tanh(cell), cell), None

        empty = jnp.zeros((sequence.shape[1], gates.bias.size // 4))
        (hidden, _), _ = lax.scan(advance, (empty, empty), sequence)
        return jnp.mean(jnp.square(hidden))

    compiled, arguments = jax.jit(jax.value_and_grad(loss_of)), jax.device_put(inputs.lstm())

    def call() -> Array:
        _, grads = compiled(*arguments)
        return grads.weight.block_until_ready()

    return call


class Orbit(NamedTuple):
    real: Array
    imaginary: Array
    bounded: Array
    counts: Array
    iteration: Array


def mandelbrot() -> Call:
    def escape_counts(x: Array, y: Array) -> Array:
        def unfinished(orbit: Orbit) -> Array:
            return jnp.any(orbit.bounded) & (orbit.iteration < inputs.ESCAPE_LIMIT)

        def iterate(z: Orbit) -> Orbit:
            real = jnp.where(z.bounded, z.real**2 - z.imaginary**2 + x, z.real)
            imaginary = jnp.where(z.bounded, 2 * z.real * z.imaginary + y, z.imaginary)
            return Orbit(real, imaginary, real**2 + imaginary**2 <= 4, z.counts + z.bounded, z.iteration + 1)

        origin, counts = jnp.zeros(x.shape), jnp.zeros(x.shape, jnp.int32)
        start = Orbit(origin, origin, jnp.full(x.shape, True), counts, jnp.int32(0))
        return lax.while_loop(unfinished, iterate, start).counts

    return compiled_call(escape_counts, *inputs.mandelbrot())


def collatz() -> Call:
    def advance(walk: tuple[Array, Array]) -> tuple[Array, Array]:
        n, steps = walk
        return lax.cond(n % 2 == 0, lambda n: n // 2, lambda n: n * 3 + 1, n), steps + 1

    def add_walk(start: Array, steps: Array) -> Array:
        _, steps = lax.while_loop(lambda walk: walk[0] != 1, advance, (start, steps))
        return steps

    def total_steps(limit: Array) -> Array:
        return lax.fori_loop(1, limit + 1, add_walk, jnp.int32(0))

    return compiled_call(total_steps, np.int32(inputs.COLLATZ_LIMIT))


def norm() -> Call:
    def normalise(x: Array, layer: Affine[Array]) -> Array:
        return nn.softmax(nn.gelu(layer_norm(layer, x), approximate=True))

    return compiled_call(normalise, *inputs.norm())


def call() -> Call:
    compiled, x = jax.jit(lambda x: 2 * x + 1), jnp.asarray(inputs.call())
    return lambda: np.asarray(compiled(x))


def batch_of_one() -> Call:
    layers, x, _ = inputs.mlp(*inputs.BATCH_OF_ONE)
    return compiled_call(perceptron, layers, x)


def convolution(features: int, stride: int, groups: int) -> Call:
    def layer_of(x: Array, layer: Affine[Array]) -> Array:
        return nn.relu(convolve(layer, x, stride, groups))

    return compiled_call(layer_of, *inputs.convolution(features, groups))


def resnet18() -> Call:
    def classify(model: ResNet[Array], x: Array) -> Array:
        x = nn.relu(convolve(model.stem, x, stride=2))
        x = lax.reduce_window(
            x, -np.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), ((0, 0), (1, 1), (1, 1), (0, 0))
        )
        for first, second, *projection in model.blocks:
            hidden = nn.relu(convolve(first, x, stride=2 if projection else 1))
            x = nn.relu(
                convolve(second, hidden) + (convolve(projection[0], x, stride=2) if projection else x)
            )
        return linear(model.head, jnp.mean(x, axis=(1, 2)))

    return compiled_call(classify, *inputs.resnet18())


if __name__ == "__main__":
    main = mlp, cnn, gpt, lstm, mandelbrot, collatz, norm, call
    serve(
        {prepare.__name__: prepare for prepare in main}
        | {name: partial(matmul, *sizes) for name, sizes in inputs.PRODUCTS.items()}
        | {
            "mlp-odd": partial(mlp, *inputs.ODD_MLP),
            "batch-one": batch_of_one,
            "conv-strided": partial(convolution, features=64, stride=2, groups=1),
            "conv-depthwise": partial(convolution, features=128, stride=1, groups=128),
            "resnet18": resnet18,
        }
    )
