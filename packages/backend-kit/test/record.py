"""Writes reference.expected.json: what NumPy and PyTorch give for the primitives. It needs both."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

rng = np.random.default_rng(0)
cases: list[dict[str, Any]] = []


def floats(*shape: int) -> np.ndarray:
    return rng.integers(-20, 21, shape) / 8


def encode(array: Any) -> dict[str, Any]:
    array = np.asarray(array)
    return {"dtype": array.dtype.name, "shape": array.shape, "data": array.ravel().tolist()}


def record(operation: dict[str, Any], inputs: list[Any], expected: Any) -> None:
    cases.append(
        {"operation": operation, "inputs": [encode(x) for x in inputs], "expected": encode(expected)}
    )


def elementwise() -> None:
    x = np.array([1e-9, 0.3, 1.0, 1.99, 2.01, 3.5, 5.9, 7.0])
    for op in ["sqrt", "log", "log1p"]:
        record({"op": op}, [x], getattr(np, op)(x))
    x = np.concatenate([x, -x])
    for op in ["abs", "floor", "exp", "expm1", "sin", "cos", "tanh"]:
        record({"op": op}, [x], getattr(np, op)(x))
    record({"op": "erf"}, [x], [math.erf(v) for v in x])
    a, b = floats(2, 1, 3), floats(2, 1) + 3
    names = {"sub": "subtract", "rem": "fmod", "atan2": "arctan2", "min": "minimum", "le": "less_equal"}
    for op, name in names.items():
        record({"op": op}, [a, b], getattr(np, name)(a, b))
    record({"op": "select"}, [a > 0, a, b], np.where(a > 0, a, b))
    for dtype in ["int32", "uint32", "uint8"]:
        limits = np.iinfo(dtype)
        a, b = rng.integers(limits.min, limits.max, (2, 4)).astype(dtype)
        for op, name in {"add": "add", "mul": "multiply", "rem": "fmod", "xor": "bitwise_xor"}.items():
            record({"op": op}, [a, b], getattr(np, name)(a, b))
        for op, name in {"pow": "power", "shl": "left_shift", "shr": "right_shift"}.items():
            record({"op": op}, [a, b % 8], getattr(np, name)(a, b % 8))
        record({"op": "reduce", "reducer": "prod", "axes": [0]}, [a], a.prod(dtype=dtype))
        record(
            {"op": "matmul", "transposeA": False, "transposeB": False},
            [a[None], b[:, None]],
            a[None] @ b[:, None],
        )


def layout() -> None:
    x = floats(2, 3, 4)
    record({"op": "transpose", "perm": [2, 0, 1]}, [x], x.transpose(2, 0, 1))
    record({"op": "broadcast", "shape": [2, 2, 3, 4]}, [x[:, :1]], np.broadcast_to(x[:, :1], (2, 2, 3, 4)))
    part, lattice = x[1:, ::-2, 1::2], {"start": [1, 2, 1], "step": [1, -2, 2]}
    record({"op": "slice", **lattice, "shape": part.shape}, [x], part)
    whole = np.full_like(x, 9)
    whole[1:, ::-2, 1::2] = part
    record({"op": "pad", **lattice, "shape": x.shape}, [part, 9.0], whole)
    record({"op": "concat", "axis": 1}, [x, x[:, :1]], np.concatenate([x, x[:, :1]], 1))


def along_axes() -> None:
    x = floats(2, 3, 4)
    for reducer, ufunc in {"sum": np.add, "prod": np.multiply, "min": np.minimum, "max": np.maximum}.items():
        record({"op": "reduce", "reducer": reducer, "axes": [0, 2]}, [x], ufunc.reduce(x, (0, 2)))
        running = ufunc.accumulate(x[:, ::-1], 1)[:, ::-1]
        record({"op": "cumulate", "reducer": reducer, "axis": 1, "reverse": True}, [x], running)
    for descending in [False, True]:
        order = torch.argsort(torch.tensor(x // 2), descending=descending, stable=True)
        record({"op": "argsort", "descending": descending}, [x // 2], order.int())
    indices = np.array([[2, 0, 2], [1, 1, 0]], np.int32)
    record({"op": "gather", "axis": 1, "batchDims": 0}, [x, indices], x.take(indices, 1))
    picked = np.stack([x[i].take(indices[i], 1) for i in range(2)])
    record({"op": "gather", "axis": 2, "batchDims": 1}, [x, indices], picked)
    updates, added = floats(2, 2, 3, 4), x.copy()
    np.add.at(np.moveaxis(added, 1, 0), indices, np.moveaxis(updates, 0, 2))
    record({"op": "scatter", "combine": "add", "axis": 1, "batchDims": 0}, [x, indices, updates], added)


def contractions() -> None:
    a, b = floats(2, 1, 2, 3), floats(1, 2, 3, 4)
    for flip_a in [False, True]:
        for flip_b in [False, True]:
            operands = [a.swapaxes(2, 3) if flip_a else a, b.swapaxes(2, 3) if flip_b else b]
            record({"op": "matmul", "transposeA": flip_a, "transposeB": flip_b}, operands, a @ b)
    for stride, dilation, padding, groups in [
        ([1, 1], [1, 1], [[0, 0], [0, 0]], 1),
        ([2, 1], [1, 2], [[1, 0], [2, 1]], 2),
        ([3, 2], [2, 1], [[0, 3], [1, 1]], 4),
    ]:
        window = {"stride": stride, "dilation": dilation, "padding": padding, "groups": groups}
        x = torch.tensor(floats(2, 4, 5, 4), requires_grad=True)
        w = torch.tensor(floats(2, 3, 4 // groups, 4), requires_grad=True)
        padded = F.pad(x.permute(0, 3, 1, 2), padding[1] + padding[0])
        y = F.conv2d(padded, w.permute(3, 2, 0, 1), None, stride, 0, dilation, groups).permute(0, 2, 3, 1)
        dy = torch.tensor(floats(*y.shape))
        dx, dw = torch.autograd.grad(y, (x, w), dy)
        record({"op": "conv", "window": window}, [x.detach(), w.detach()], y.detach())
        record({"op": "convInput", "window": window, "size": [4, 5]}, [dy, w.detach()], dx)
        record({"op": "convFilter", "window": window, "size": [2, 3]}, [x.detach(), dy], dw)


for group in [elementwise, layout, along_axes, contractions]:
    group()
lines = ",\n".join(json.dumps(case, separators=(",", ":")) for case in cases)
Path(__file__).with_name("reference.expected.json").write_text(f"[\n{lines}\n]\n")
