"""Creation, shapes, indexing, reductions and sorting."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy import special

from table import INF, NAN, Oracle, bools, case, f32, f64, floats, i32, same, u8

x, cube, row = floats(3, 4), floats(2, 3, 4), floats(5)


def record_creation() -> None:
    case("tensor", [[[1, 2], [3, 4]]], f32([[1, 2], [3, 4]]))
    case("tensor", [[1, 2, 3, 4], {"shape": [-1, 2], "dtype": "uint8"}], u8([[1, 2], [3, 4]]))
    case("tensor", [[row, row]], np.array([row, row]))
    case("tensor", [[True, False]], bools([1, 0]))
    case("zeros", [[2, 0]], np.zeros((2, 0), np.float32))
    case("zeros", [[2], {"dtype": "bool"}], np.zeros(2, np.bool_))
    case("ones", [[]], np.ones((), np.float32))
    case("full", [[2, 2], 7, {"dtype": "int32"}], np.full((2, 2), 7))
    same("full", np.full, [2, 5], row)
    same("zerosLike", np.zeros_like, x)
    same("onesLike", np.ones_like, u8([3, 4]))
    same("fullLike", np.full_like, x, 2.5)
    for bounds in [[4], [2, 9, 3], [5, -1, -2], [3, 3], [4, 1]]:
        same("arange", np.arange, *bounds)
    case("arange", [0, 1, {"step": 0.25}], np.arange(0, 1, 0.25, dtype=np.float32))
    case("arange", [1, 4, {"dtype": "uint8"}], np.arange(1, 4, dtype=np.uint8))
    for count in [0, 1, 7]:
        case("linspace", [-1, 2, count], np.linspace(-1, 2, count, dtype=np.float32))
    case("linspace", [0, 1, 4, {"endpoint": False}], np.linspace(0, 1, 4, False, dtype=np.float32))
    case("eye", [3], np.eye(3, dtype=np.float32))
    case("eye", [2, {"columns": 4, "offset": 1, "dtype": "int32"}], np.eye(2, 4, 1, np.int32))
    case("tri", [3, {"dtype": "bool"}], np.tri(3, dtype=np.bool_))
    case("tri", [3, {"columns": 2, "offset": -1}], np.tri(3, 2, -1, np.float32))
    labels = i32([[0, 2], [1, 1]])
    case("oneHot", [labels, 3], jax.nn.one_hot(labels, 3, dtype=np.float32))
    case(
        "oneHot",
        [labels, 3, {"axis": 1, "dtype": "int32"}],
        jax.nn.one_hot(labels, 3, dtype=np.int32, axis=1),
    )
    case("meshgrid", [[row, row[:2]]], np.meshgrid(row, row[:2], indexing="ij"))


def record_shapes() -> None:
    for shape in [[4, 6], [-1, 2, 2], [2, -1], [24]]:
        same("reshape", np.reshape, cube, shape)
    same("reshape", np.reshape, floats(0, 3), [3, 0])
    same("flatten", np.ravel, cube)
    same("flatten", np.ravel, floats())
    case("flatten", [cube, {"startAxis": 1}], cube.reshape(2, 12))
    same("expandDims", np.expand_dims, x, -1)
    case("expandDims", [x, {"axis": [1, 3]}], np.expand_dims(x, (1, 3)))
    same("squeeze", np.squeeze, floats(1, 3, 1))
    case("squeeze", [x[:, :1], {"axis": 1}], x[:, 0])
    same("transpose", np.transpose, cube)
    same("transpose", np.transpose, cube, [0, -1, 1])
    same("swapAxes", np.swapaxes, cube, 1, -1)
    same("moveAxis", np.moveaxis, cube, 2, 1)
    same("moveAxis", np.moveaxis, cube, 0, -1)
    same("broadcastTo", np.broadcast_to, x[:, :1], [3, 2])
    same("broadcastTo", np.broadcast_to, row, [2, 5])
    case("broadcastArrays", [[x[:, :1], row]], np.broadcast_arrays(x[:, :1], row))
    same("flip", np.flip, x)
    case("flip", [cube, {"axis": -1}], np.flip(cube, -1))
    same("roll", np.roll, x, 5)
    case("roll", [x, -1, {"axis": 1}], np.roll(x, -1, 1))
    case("roll", [x, i32(-4), {"axis": 0}], np.roll(x, -4, 0))
    same("concat", np.concatenate, [x, floats(1, 4), floats(0, 4)])
    case("concat", [[x, x[:, :2]], {"axis": -1}], np.concatenate([x, x[:, :2]], -1))
    same("stack", np.stack, [row, row * 2])
    case("stack", [[x, -x], {"axis": -1}], np.stack([x, -x], -1))
    same("split", np.split, x, 3)
    case("split", [x, [1, -1, 1], {"axis": 1}], np.split(x, [1, 3], 1))
    case("unstack", [x, {"axis": 1}], np.unstack(x, axis=1))
    for counts in [[2], [2, 1], [2, 1, 2], [1, 0]]:
        same("tile", np.tile, x, counts)
    same("repeat", np.repeat, x, 2)
    case("repeat", [x, 2, {"axis": 0}], np.repeat(x, 2, 0))
    same("pad", np.pad, x, 1)
    case("pad", [x, [0, [2, 1]], {"value": 9}], np.pad(x, [[0, 0], [2, 1]], constant_values=9))
    for mode in ("edge", "reflect", "symmetric", "wrap"):
        case("pad", [x, [[1, 0], [2, 9]], {"mode": mode}], np.pad(x, [[1, 0], [2, 9]], mode))


def selector(part: object) -> object:
    if isinstance(part, slice):
        bounds = {"start": part.start, "stop": part.stop, "step": part.step}
        return {key: bound for key, bound in bounds.items() if bound is not None} or None
    return "..." if part is ... else part


def record_indexing() -> None:
    s, pair = np.s_, i32([2, 0])
    indices: list[Any] = [
        *[s[-1,], s[1, 2, -3], s[:, 1], s[..., ::-2], s[:, 1:, 3:0:-1], s[:, 2:1], s[...,], s[1:, ..., -2]],
        *[
            s[i32(1),],
            s[i32(-1), i32(2)],
            s[:, pair],
            s[:, pair, i32([[1], [-1]])],
            s[i32([1, 0]), pair, 1:3],
        ],
        *[s[1:, pair, ::2], s[i32(0), :, i32(3)]],
    ]
    for index in indices:
        given, part = [selector(each) for each in index], cube[index]
        case("get", [cube, given], part)
        new = floats(*part.shape)
        case("set", [cube, given, new], jnp.asarray(cube).at[index].set(new))
    case("get", [x, 1], x[1])
    case("get", [x, [None, {"start": i32(1), "size": 2}]], x[:, 1:3])
    case("set", [x, i32(1), 0], jnp.asarray(x).at[1].set(0))
    case("set", [bools([0, 0]), 1, True], bools([0, 1]))
    case("addAt", [x, [i32([1, 1, 0])], x[0]], jnp.asarray(x).at[i32([1, 1, 0])].add(x[0]))
    case("addAt", [i32([[1, 2], [3, 4]]), [None, 1], 10], i32([[1, 12], [3, 14]]))
    case("at", [cube, -1, i32(1)], cube[-1, 1])
    case("slice", [x, 1], x[1:])
    case("slice", [x, -3, -1], x[-3:-1])
    case("slice", [row, None, None, {"step": -2}], row[::-2])
    case("slice", [x, 0, 4, {"axis": 1, "step": 3}], x[:, 0:4:3])
    case("slice", [row, i32(1), i32(-1)], row[1:-1])
    case("dynamicSlice", [x, i32(1), 2], jax.lax.dynamic_slice_in_dim(x, 1, 2))
    case("dynamicSlice", [x, i32(-3), 2, {"axis": 1}], jax.lax.dynamic_slice_in_dim(x, -3, 2, 1))
    part = floats(2, 2, 4)
    updated = jax.lax.dynamic_update_slice_in_dim(cube, part, 1, 1)
    case("dynamicUpdateSlice", [cube, part, i32(1), {"axis": 1}], updated)
    picks = i32([[0, -1], [2, 2]])
    case("take", [x, picks], np.take(x, picks, 0))
    case("take", [cube, [3, 0], {"axis": -1}], np.take(cube, [3, 0], -1))
    case("take", [x, f32([2, 0])], x[[2, 0]])
    case("take", [x, i32([])], x[:0])
    case("scatter", [x, pair, x[:2] * 3], jnp.asarray(x).at[pair].set(x[:2] * 3))
    case("scatter", [x, picks, 1, {"axis": 1, "combine": "add"}], jnp.asarray(x).at[:, picks].add(1))
    for axis, along in [(-1, i32([[3, 0], [1, 2], [-1, 1]])), (0, i32([[2, 0, 1, 1]])), (1, i32([[3, 0]]))]:
        taken = np.take_along_axis(x, along, axis)
        case("takeAlongAxis", [x, along, {"axis": axis}], taken)
        new, result = floats(*taken.shape), x.copy()
        np.put_along_axis(result, along, new, axis)
        case("putAlongAxis", [x, along, new, {"axis": axis}], result)
    same("flatNonzero", np.flatnonzero, i32([[0, 3], [-1, 0]]))
    same("flatNonzero", np.flatnonzero, bools([0, 0]))
    for mask in [bools([1, 0, 1]), x > 0]:
        case("compress", [x, mask], x[mask])


def record_reductions() -> None:
    reducers: dict[str, Oracle] = dict(
        sum=np.sum, prod=np.prod, max=np.max, min=np.min, mean=np.mean, variance=np.var, std=np.std
    )
    reducers |= dict(logsumexp=special.logsumexp, norm=np.linalg.vector_norm)
    for name, oracle in reducers.items():
        same(name, oracle, x)
        case(name, [cube, {"axis": [0, -1], "keepDims": True}], oracle(cube, axis=(0, -1), keepdims=True))
        case(name, [x, {"axis": 1}], oracle(x, axis=1))
        same(name, oracle, f64([1, NAN, 2]), smooth=False)
    for name in ["sum", "prod", "mean"]:
        case(name, [floats(0, 2), {"axis": 0}], reducers[name](floats(0, 2), axis=0), smooth=False)
    same("sum", np.sum, floats())
    case("sum", [u8([200, 200])], i32(400))
    same("sum", np.sum, bools([1, 1, 0]))
    same("max", np.max, i32([-5, -2]))
    case("mean", [i32([1, 2, 3, 4])], np.float32(2.5))
    case("variance", [x, {"axis": 0, "ddof": 1}], np.var(x, 0, ddof=1))
    for order in [1, 3, INF]:
        case("norm", [x, {"axis": 1, "ord": order}], np.linalg.vector_norm(x, axis=1, ord=order))
    far = f64([[-INF, -INF], [1000, 1000], [-INF, 1], [INF, 1]])
    case("logsumexp", [far, {"axis": 1}], special.logsumexp(far, 1), smooth=False)
    counts = i32([[0, 1, 2], [0, 0, 3]])
    tallies: dict[str, Oracle] = dict(all=np.all, any=np.any, countNonzero=np.count_nonzero)
    for name, oracle in tallies.items():
        case(name, [counts], np.asarray(oracle(counts)))
        case(name, [counts, {"axis": 0}], oracle(counts, axis=0))
    choosers: dict[str, Oracle] = dict(argmax=np.argmax, argmin=np.argmin, median=np.median)
    for name, oracle in choosers.items():
        same(name, oracle, x)
        case(name, [cube, {"axis": 1, "keepDims": True}], oracle(cube, axis=1, keepdims=True))
        case(name, [x, {"axis": 0}], oracle(x, axis=0))
        same(name, oracle, f64([1, NAN, 5, NAN]), smooth=False)
    same("argmax", np.argmax, i32([1, 7, 7]))
    same("argmax", np.argmax, bools([0, 1, 1]))
    for name, running in dict(
        cumsum=np.add, cumprod=np.multiply, cummax=np.maximum, cummin=np.minimum
    ).items():
        case(name, [x], running.accumulate(x.ravel()))
        case(name, [x, {"axis": 0, "reverse": True}], running.accumulate(x[::-1], 0)[::-1])
    same("diff", np.diff, x)
    case("diff", [x, {"axis": 0, "n": 2}], np.diff(x, 2, 0))


def record_sorting() -> None:
    ties = f64([2, NAN, -1, 2, -INF, NAN, -1])
    for name, oracle in dict(sort=jnp.sort, argsort=jnp.argsort).items():
        same(name, oracle, row)
        same(name, oracle, cube)
        same(name, oracle, ties, smooth=False)
        case(name, [x, {"axis": 0, "descending": True}], oracle(x, 0, descending=True))
    for values in [x, row]:
        case("topK", [values, 2], dict(zip(["values", "indices"], jax.lax.top_k(values, 2), strict=True)))
    least = np.argsort(x, 0)[:2]
    result = {"values": np.take_along_axis(x, least, 0), "indices": least}
    case("topK", [x, 2, {"axis": 0, "largest": False}], result)
    same("unique", np.unique, i32([[3, 1], [3, -2]]))
    same("unique", np.unique, ties, smooth=False)
    same("unique", np.unique, i32([]))
    table, wanted = f64([1, 2, 2, 5, NAN]), f64([[0, 2, 3], [5, 9, NAN]])
    for side in ("left", "right"):
        case(
            "searchSorted",
            [table, wanted, {"side": side}],
            np.searchsorted(table, wanted, side),
            smooth=False,
        )
    same("searchSorted", np.searchsorted, i32([]), i32([1]))
    bins = i32([3, 0, 3, 1, 3])
    case("bincount", [bins, 5], np.bincount(bins, minlength=5))
    case("bincount", [bins, 4, {"weights": row}], np.bincount(bins, row))


def record() -> None:
    record_creation()
    record_shapes()
    record_indexing()
    record_reductions()
    record_sorting()
