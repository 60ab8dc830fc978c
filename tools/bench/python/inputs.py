"""The numbers that each workload starts from. src/workloads/inputs.ts makes the same ones.

A model is a tree of named tuples, which JAX and TensorFlow walk as they are. The order in which a function
draws its arrays is part of the workload's definition.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float32]
type Labels = NDArray[np.int32]

LEARNING_RATE = 1e-3
ADAM_BETAS = (0.9, 0.999)
ADAM_EPSILON = 1e-8
NORM_EPSILON = 1e-5
ATTENTION_HEADS = 4
ESCAPE_LIMIT = 100
COLLATZ_LIMIT = 1000
PRODUCTS = {
    "matmul": (1024, 1024, 1024),
    "matmul-odd": (509, 1021, 767),
    "matmul-tall": (16384, 64, 64),
    "matmul-deep": (64, 16384, 64),
    "matmul-thin": (4096, 1024, 6),
}
ODD_MLP = 77, (301, 257, 131, 7)
BATCH_OF_ONE = 1, (1024, 1024, 1024, 1000)


class Affine[T](NamedTuple):
    """A linear layer, an HWIO convolution, or the gain and bias of a norm."""

    weight: T
    bias: T


class ConvNet[T](NamedTuple):
    convolutions: tuple[Affine[T], ...]
    hidden: Affine[T]
    output: Affine[T]


class Block[T](NamedTuple):
    attention_norm: Affine[T]
    qkv: Affine[T]
    projection: Affine[T]
    mlp_norm: Affine[T]
    expand: Affine[T]
    contract: Affine[T]


class Transformer[T](NamedTuple):
    tokens: T
    positions: T
    blocks: tuple[Block[T], ...]
    final_norm: Affine[T]
    head: Affine[T]


class ResNet[T](NamedTuple):
    """Batch norm is folded into the convolutions. A block with three has a projection, and a stride of 2."""

    stem: Affine[T]
    blocks: tuple[tuple[Affine[T], ...], ...]
    head: Affine[T]


def map_leaves(change: Callable[[Any], object], tree: object) -> Any:  # noqa: ANN401
    """The same tree with other leaves. No type can say that."""
    if not isinstance(tree, tuple):
        return change(tree)
    children = [map_leaves(change, child) for child in tree]
    return type(tree)(*children) if hasattr(tree, "_fields") else tuple(children)


def leaves(tree: object) -> Iterator[Any]:
    if isinstance(tree, tuple):
        for child in tree:
            yield from leaves(child)
    else:
        yield tree


class Source:
    """Draws arrays from a hash of the element's position and of the number of draws so far."""

    def __init__(self) -> None:
        self._draws = 0

    def _hash24(self, shape: tuple[int, ...]) -> NDArray[np.uint32]:
        self._draws += 1
        word = np.arange(math.prod(shape), dtype=np.uint32).reshape(shape)
        word += (self._draws * 0x9E3779B9) & 0xFFFFFFFF
        for shift, multiplier in ((16, 0x7FEB352D), (15, 0x846CA68B)):
            word ^= word >> shift
            word *= multiplier
        word ^= word >> 16
        word >>= 8
        return word

    def uniform(self, *shape: int, bound: float = 1.0) -> Floats:
        return (bound * (self._hash24(shape) * 2.0**-23 - 1)).astype(np.float32)

    def labels(self, *shape: int, classes: int) -> Labels:
        return (self._hash24(shape) % classes).astype(np.int32)

    def affine(self, *shape: int) -> Affine[Floats]:
        *fan_in, outputs = shape
        weight = self.uniform(*shape, bound=1 / math.sqrt(math.prod(fan_in)))
        return Affine(weight, np.zeros(outputs, np.float32))


def matmul(rows: int = 1024, depth: int = 1024, columns: int = 1024) -> tuple[Floats, Floats]:
    source = Source()
    return source.uniform(rows, depth), source.uniform(depth, columns)


def mlp(
    batch: int = 128, widths: tuple[int, ...] = (784, 512, 256, 10)
) -> tuple[tuple[Affine[Floats], ...], Floats, Labels]:
    source = Source()
    layers = tuple(source.affine(*sizes) for sizes in itertools.pairwise(widths))
    return layers, source.uniform(batch, widths[0]), source.labels(batch, classes=widths[-1])


def cnn() -> tuple[ConvNet[Floats], Floats, Labels]:
    """The images are NHWC."""
    source = Source()
    convolutions = source.affine(3, 3, 1, 32), source.affine(3, 3, 32, 64)
    model = ConvNet(convolutions, source.affine(7 * 7 * 64, 128), source.affine(128, 10))
    return model, source.uniform(64, 28, 28, 1), source.labels(64, classes=10)


def gpt() -> tuple[Transformer[Floats], Labels, Labels]:
    source = Source()
    vocabulary, context, width = 65, 64, 128

    def identity_norm() -> Affine[Floats]:
        return Affine(np.ones(width, np.float32), np.zeros(width, np.float32))

    def block() -> Block[Floats]:
        return Block(
            attention_norm=identity_norm(),
            qkv=source.affine(width, 3 * width),
            projection=source.affine(width, width),
            mlp_norm=identity_norm(),
            expand=source.affine(width, 4 * width),
            contract=source.affine(4 * width, width),
        )

    model = Transformer(
        tokens=source.uniform(vocabulary, width, bound=0.1),
        positions=source.uniform(context, width, bound=0.1),
        blocks=tuple(block() for _ in range(4)),
        final_norm=identity_norm(),
        head=source.affine(width, vocabulary),
    )
    tokens, targets = (source.labels(16, context, classes=vocabulary) for _ in range(2))
    return model, tokens, targets


def lstm() -> tuple[Affine[Floats], Floats]:
    """One layer maps [input, hidden] to the input, forget, candidate and output gates. Time comes first."""
    source = Source()
    return source.affine(64 + 128, 4 * 128), source.uniform(64, 32, 64)


def mandelbrot() -> tuple[Floats, Floats]:
    """The real and imaginary parts of a grid of points."""
    row, column = np.indices((256, 256)) / 255
    return (3 * column - 2).astype(np.float32), (3 * row - 1.5).astype(np.float32)


def norm() -> tuple[Floats, Affine[Floats]]:
    source = Source()
    return source.uniform(2048, 1024), Affine(source.uniform(1024), source.uniform(1024))


def call() -> Floats:
    return np.arange(8, dtype=np.float32)


def convolution(features: int, groups: int) -> tuple[Floats, Affine[Floats]]:
    source = Source()
    return source.uniform(8, 56, 56, features), source.affine(3, 3, features // groups, 128)


def resnet18() -> tuple[ResNet[Floats], Floats]:
    source = Source()
    stem = source.affine(7, 7, 3, 64)
    blocks = []
    for given, made in itertools.pairwise((64, 64, 64, 128, 128, 256, 256, 512, 512)):
        block = source.affine(3, 3, given, made), source.affine(3, 3, made, made)
        blocks.append(block if given == made else (*block, source.affine(1, 1, given, made)))
    return ResNet(stem, tuple(blocks), source.affine(512, 1000)), source.uniform(1, 224, 224, 3)
