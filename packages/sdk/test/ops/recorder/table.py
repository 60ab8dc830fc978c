"""How a case is written down: an op's name, its arguments as Weft takes them, and an independent result."""

import math
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

jax.config.update("jax_enable_x64", True)
np.seterr(all="ignore")

type Oracle = Callable[..., Any]
type Options = dict[str, Any]

NAN, INF = math.nan, math.inf
CASES: list[dict[str, Any]] = []
_generator = np.random.default_rng(0)


def floats(*shape: int, low: float = -2, high: float = 2) -> np.ndarray:
    """Distinct values that float32 holds exactly, none of them on a kink such as 0 or a half."""
    grid = np.arange(math.ceil(low * 128) | 1, high * 128, 2) / 128
    return np.asarray(_generator.choice(grid, shape, replace=math.prod(shape) > len(grid)))


def f32(values: object) -> np.ndarray:
    return np.array(values, np.float32)


def f64(values: object) -> np.ndarray:
    return np.array(values, np.float64)


def i32(values: object) -> np.ndarray:
    return np.array(values, np.int32)


def u32(values: object) -> np.ndarray:
    return np.array(values, np.uint32)


def u8(values: object) -> np.ndarray:
    return np.array(values, np.uint8)


def bools(values: object) -> np.ndarray:
    return np.array(values, np.bool_)


def _element(value: float) -> float | str:
    if not math.isfinite(value):
        return {INF: "Infinity", -INF: "-Infinity"}.get(value, "NaN")
    return int(value) if value == int(value) and abs(value) < 2**53 else float(f"{value:.14g}")


def encode(value: object) -> object:
    """float64 stands for "either float dtype": the suite runs each case in both. int64 stands for int32."""
    if isinstance(value, (np.ndarray, np.generic, jax.Array)):
        array = np.asarray(value)
        dtype = {"float64": "float", "int64": "int32"}.get(array.dtype.name, array.dtype.name)
        return {"$": dtype, "shape": array.shape, "data": [_element(float(x)) for x in array.ravel()]}
    if isinstance(value, (list, tuple)):
        return [encode(item) for item in value]
    if isinstance(value, dict):
        return {key: encode(item) for key, item in value.items()}
    return {"$number": _element(value)} if isinstance(value, float) and not math.isfinite(value) else value


def case(op: str, args: list[object], result: object, *, smooth: bool = True) -> None:
    """`smooth=False` is for inputs on a kink or at an infinity, where finite differences mean nothing."""
    CASES.append({"op": op, "args": encode(args), "result": encode(result), "smooth": smooth})


def same(op: str, oracle: Oracle, *args: object, smooth: bool = True) -> None:
    """A case whose oracle takes the same arguments."""
    case(op, list(args), oracle(*args), smooth=smooth)
