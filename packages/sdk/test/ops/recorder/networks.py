"""Linear algebra, and the ops that networks are made of."""

from functools import partial
from typing import Any

import jax
import numpy as np
from jax import lax
from scipy.special import ndtr, ndtri

from table import INF, Options, Oracle, case, f32, f64, floats, i32, same, u8

type Shapes = list[tuple[int, ...]]


def record_linear_algebra() -> None:
    products: list[Shapes] = [
        [(2, 3), (3, 4)],
        [(3,), (3,)],
        [(3,), (2, 3, 2)],
        [(2, 2, 3), (3,)],
        [(2, 2, 3), (3, 2)],
    ]
    scaling: list[Shapes] = [[(), (2,)]]
    odd: list[Shapes] = [
        [(2, 1, 2, 3), (3, 3, 1)],
        [(2, 3), (2, 3, 2)],
        [(2, 0), (0, 3)],
        [(2, 2, 0), (0, 3)],
    ]
    for left, right in products + odd:
        same("matmul", np.matmul, floats(*left), floats(*right))
    same("matmul", np.matmul, i32([[1, 2], [3, 4]]), i32([5, -6]))
    a, b = floats(2, 3, 2), floats(2, 4, 3)
    case("matmul", [a, b, {"transposeA": True, "transposeB": True}], a.mT @ b.mT)
    for left, right in products + scaling:
        same("dot", np.dot, floats(*left), floats(*right))
    same("outer", np.outer, floats(2, 2), floats(3))
    same("tensordot", np.tensordot, floats(2, 3, 2), floats(3, 2, 2))
    case("tensordot", [a, b, {"axes": [[1, 0], [2, 0]]}], np.tensordot(a, b, ((1, 0), (2, 0))))
    case("tensordot", [a[0], b[0, 0], {"axes": 0}], np.tensordot(a[0], b[0, 0], 0))
    for offset in [0, 1, -2, 5]:
        case("diagonal", [b, {"offset": offset}], np.diagonal(b, offset, -2, -1))
        case("tril", [b, {"offset": offset}], np.tril(b, offset))
        case("triu", [b, {"offset": offset}], np.triu(b, offset))
    for offset in [0, 1, -2]:
        case("diag", [b[0, 0], {"offset": offset}], np.diag(b[0, 0], offset))
    same("diag", np.diag, b[0])
    case("trace", [b], np.trace(b, 0, -2, -1))
    equations: dict[str, Shapes] = {
        **{"ij,jk->ik": [(2, 3), (3, 2)], "ij,kj": [(2, 3), (4, 3)], "ba": [(2, 3)], "i,i": [(3,), (3,)]},
        **{"ii": [(3, 3)], "iji->ij": [(2, 3, 2)], "i,j->ij": [(2,), (3,)], "ij,ij->i": [(2, 3), (2, 3)]},
        **{"bqhd,bkhd->bhqk": [(2, 2, 2, 3), (2, 3, 2, 3)], "ij,jk,kl->li": [(2, 3), (3, 4), (4, 1)]},
        **{
            "...ij, ...jk -> ...ik": [(2, 1, 2, 3), (2, 3, 2)],
            "i...,i": [(3, 2), (3,)],
            ",ab->b": [(), (2, 3)],
        },
        **{"ni,nj->ij": [(3, 2), (3, 4)], "ij,jk->": [(2, 1), (3, 2)], "Ab,bc->cA": [(2, 0), (0, 3)]},
    }
    for equation, shapes in equations.items():
        same("einsum", np.einsum, equation, *(floats(*shape) for shape in shapes))


def record_rows() -> None:
    x, gain, bias = floats(3, 4), floats(4), floats(4)
    masked = f64([[1000, 1001, -INF], [-1000, 0, -1000]])
    for name, oracle in dict(softmax=jax.nn.softmax, logSoftmax=jax.nn.log_softmax).items():
        same(name, oracle, x)
        case(name, [x, {"axis": 0}], oracle(x, 0))
        same(name, oracle, masked, smooth=False)
    same("layerNorm", jax.nn.standardize, x)
    normalized = jax.nn.standardize(x, epsilon=0.01) * gain + bias
    case("layerNorm", [x, {"gain": gain, "bias": bias, "epsilon": 0.01}], normalized)
    case("layerNorm", [x, {"axis": [0, 1]}], jax.nn.standardize(x, (0, 1)))
    logits, labels = floats(2, 3, 4), i32([[0, 3, 1], [2, 2, 3]])
    logs, hot = jax.nn.log_softmax(logits), np.eye(4)[labels]
    losses = -(logs * hot).sum(-1)
    case("crossEntropy", [logits, labels], losses.mean())
    case("crossEntropy", [logits[0, 1], 3], losses[0, 1])
    case("crossEntropy", [logits, labels, {"reduction": "none"}], losses)
    smoothed = -(logs * (0.75 * hot + 0.25 / 4)).sum()
    case("crossEntropy", [logits, labels, {"reduction": "sum", "labelSmoothing": 0.25}], smoothed)
    padded = np.where(labels == 2, i32(-100), labels)
    case("crossEntropy", [logits, padded, {"ignoreIndex": -100}], losses[labels != 2].mean())
    soft = hot / 2 + 0.125
    case("crossEntropy", [logits, soft], -(logs * soft).sum(-1).mean())
    case("crossEntropy", [masked, f64([[0, 1, 0], [0, 1, 0]])], np.log1p(np.exp(-1.0)) / 2, smooth=False)


def each(value: object, count: int) -> list[Any]:
    return value if isinstance(value, list) else [value] * count


def padding_of(options: Options, count: int) -> str | list[tuple[int, ...]]:
    padding = options.get("padding", "valid")
    return (
        padding.upper()
        if isinstance(padding, str)
        else [tuple(each(ends, 2)) for ends in each(padding, count)]
    )


def convolve(x: np.ndarray, w: np.ndarray, options: Options) -> jax.Array:
    count = x.ndim - 2
    return lax.conv_general_dilated(
        x,
        w,
        each(options.get("stride", 1), count),
        padding_of(options, count),
        rhs_dilation=each(options.get("dilation", 1), count),
        dimension_numbers=("NWC", "WIO", "NWC") if count == 1 else ("NHWC", "HWIO", "NHWC"),
        feature_group_count=options.get("groups", 1),
    )


def record_convolutions() -> None:
    # The image's and filter's shapes, the options, and the outputPadding that gets the image's size back.
    settings: list[tuple[tuple[int, ...], tuple[int, ...], Options, object]] = [
        ((2, 4, 3, 2), (2, 2, 2, 3), {}, 0),
        ((1, 4, 6, 2), (3, 3, 2, 1), {"padding": "same", "stride": 2}, 0),
        ((1, 4, 4, 1), (1, 1, 1, 2), {"padding": "same", "stride": 2}, 0),
        ((1, 4, 5, 4), (2, 2, 2, 2), {"groups": 2, "dilation": [1, 2], "padding": [1, [0, 2]]}, 0),
        ((1, 6, 4, 2), (3, 2, 1, 4), {"groups": 2, "stride": [2, 1], "padding": 1}, [1, 0]),
        ((2, 6, 2), (3, 2, 3), {"padding": "same"}, 0),
        ((1, 8, 2), (2, 1, 2), {"stride": 2, "dilation": 2, "groups": 2, "padding": [[2, 0]]}, 1),
    ]
    for image, filter, options, extra in settings:
        x, w = floats(*image), floats(*filter)
        y, pullback = jax.vjp(partial(convolve, w=w, options=options), x)
        case(f"conv{x.ndim - 2}d", [x, w, options], y)
        cotangent = floats(*y.shape)
        case(
            f"convTranspose{x.ndim - 2}d",
            [cotangent, w, options | {"outputPadding": extra}],
            pullback(cotangent)[0],
        )


def pool(x: np.ndarray, start: float, combine: Oracle, options: Options) -> jax.Array:
    count = x.ndim - 2
    size, padding = each(options.get("size", 2), count), padding_of(options, count)
    ends = padding if isinstance(padding, str) else [(0, 0), *padding, (0, 0)]
    return lax.reduce_window(
        x, start, combine, [1, *size, 1], [1, *each(options.get("stride", size), count), 1], ends
    )


def record_pooling() -> None:
    image, signal = floats(2, 5, 4, 2), floats(2, 7, 2)
    settings: list[tuple[np.ndarray, Options]] = [
        (image, {"size": 2}),
        (image, {"size": 2, "padding": "same"}),
        (image, {"size": [3, 2], "stride": [2, 1], "padding": 1}),
        (signal, {"size": 3}),
        (signal, {"size": 3, "stride": 1, "padding": "same"}),
    ]
    for x, options in settings:
        case(f"maxPool{x.ndim - 2}d", [x, options], pool(x, -INF, lax.max, options))
        total, count = (pool(each, 0.0, lax.add, options) for each in [x, np.ones_like(x)])
        case(f"avgPool{x.ndim - 2}d", [x, options], total / count)
    options = {"size": 3, "stride": 2, "padding": 1}
    case("avgPool2d", [image, options | {"countPadding": True}], pool(image, 0.0, lax.add, options) / 9)


def record_resizing() -> None:
    image = floats(1, 7, 3, 1)
    for method in ["nearest", "bilinear", "bicubic", "lanczos3", "lanczos5"]:
        for antialias in [False, True]:
            resized = jax.image.resize(image, (1, 3, 5, 1), method, antialias)
            case("resize", [image, [3, 5], {"method": method, "antialias": antialias}], resized)
    fine = image[0].repeat(3, 0).repeat(5, 1)
    case("resize", [image[0], [3, 5], {"method": "area"}], fine.reshape(3, 7, 5, 3, 1).mean((1, 3)))
    pixels = u8([[[0], [255]]])
    case("resize", [pixels, [1, 4]], jax.image.resize(pixels.astype(np.float32), (1, 4, 1), "bilinear"))


def record_keys() -> None:
    seed = 2**40 + 7
    key = jax.random.PRNGKey(seed)
    case("randomKey", [seed], key)
    case("splitKey", [key, 3], jax.random.split(key, 3))
    case("foldIn", [key, 12345], jax.random.fold_in(key, 12345))
    case("randomBits", [[2, 3], {"key": key}], jax.random.bits(key, (2, 3), np.uint32))
    uniform = jax.random.uniform(key, (8,), np.float32)
    case("rand", [[8], {"key": key}], uniform)
    case("rand", [[8], {"key": key, "min": -1, "max": 3}], jax.random.uniform(key, (8,), np.float32, -1, 3))
    case("bernoulli", [0.4, {"shape": [8], "key": key}], jax.random.bernoulli(key, np.float32(0.4), (8,)))
    # The rest are Weft's own mappings of the same bits, worked out exactly.
    words = np.asarray(jax.random.split(key, 8)).astype(object)
    bits, wide = words[:, 0] ^ words[:, 1], words[:, 0] << 32 | words[:, 1]
    middles = f64(((bits >> 8) + 0.5) / 2**24)
    case("randn", [[8], {"key": key, "mean": 10, "std": 2}], f32(10 + 2 * ndtri(middles)))
    between = ndtr(-1) + f64(bits / 2**32) * (ndtr(2) - ndtr(-1))
    case("truncatedNormal", [[8], {"key": key, "lower": -1, "mean": 5}], f32(5 + ndtri(between)))
    case("randint", [[8], {"key": key, "min": -5, "max": 2 * 10**9}], i32((wide * (2 * 10**9 + 5) >> 64) - 5))
    logits, rows = floats(2, 4), floats(8, 2)
    case(
        "categorical", [logits, {"key": key}], np.argmax(logits - np.log(-np.log(middles)).reshape(2, 4), -1)
    )
    case("permutation", [8, {"key": key}], np.argsort(wide))
    case("shuffle", [rows, {"key": key}], rows[np.argsort(wide)])


def record() -> None:
    record_linear_algebra()
    record_rows()
    record_convolutions()
    record_pooling()
    record_resizing()
    record_keys()
