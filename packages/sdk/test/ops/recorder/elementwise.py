"""Arithmetic, maths, logic, bits and activations."""

import jax
import jax.numpy as jnp
import numpy as np
from scipy import special

from table import INF, NAN, Oracle, bools, case, f32, f64, floats, i32, same, u8, u32

EDGES = f64([0, 1, -1, 2**-20, -(2**-20), 80, -80, INF, -INF, NAN])
HALVES = f64([0.5, 1.5, 2.5, -0.5, -1.5, -2.5, 2**23 + 1, INF, NAN])

UNARY: dict[str, Oracle] = {
    **dict(negative=np.negative, neg=np.negative, abs=np.abs, square=np.square, reciprocal=np.reciprocal),
    **dict(sign=np.sign, floor=np.floor, ceil=np.ceil, trunc=np.trunc, rint=np.rint),
    **dict(round=lambda x: np.floor(x + 0.5), rsqrt=jax.lax.rsqrt),
    **dict(sqrt=np.sqrt, cbrt=np.cbrt, exp=np.exp, exp2=np.exp2, expm1=np.expm1, erf=special.erf),
    **dict(log=np.log, log2=np.log2, log10=np.log10, log1p=np.log1p),
    **dict(sin=np.sin, cos=np.cos, tan=np.tan, asin=np.arcsin, acos=np.arccos, atan=np.arctan),
    **dict(sinh=np.sinh, cosh=np.cosh, tanh=np.tanh, asinh=np.arcsinh, acosh=np.arccosh, atanh=np.arctanh),
    **dict(isNaN=np.isnan, isInf=np.isinf, isFinite=np.isfinite, nanToNum=np.nan_to_num),
    **dict(relu=jax.nn.relu, leakyRelu=jax.nn.leaky_relu, elu=jax.nn.elu, sigmoid=special.expit),
    **dict(silu=jax.nn.silu, softplus=jax.nn.softplus, logSigmoid=special.log_expit),
    **dict(gelu=lambda x: jax.nn.gelu(x, approximate=False)),
}
DOMAINS = {
    **dict.fromkeys(["sqrt", "rsqrt", "log", "log2", "log10", "log1p"], (0.1, 4)),
    **dict.fromkeys(["asin", "acos", "atanh", "tan"], (-0.9, 0.9)),
    "acosh": (1.1, 4),
}
BINARY: dict[str, Oracle] = {
    **dict(add=np.add, subtract=np.subtract, sub=np.subtract, multiply=np.multiply, mul=np.multiply),
    **dict(divide=np.divide, div=np.divide, fmod=np.fmod, mod=np.mod, floorDivide=np.floor_divide),
    **dict(maximum=np.maximum, minimum=np.minimum, atan2=np.arctan2, hypot=np.hypot),
    **dict(logaddexp=np.logaddexp, copysign=np.copysign),
    **dict(equal=np.equal, notEqual=np.not_equal, less=np.less, lessEqual=np.less_equal),
    **dict(greater=np.greater, greaterEqual=np.greater_equal, isClose=np.isclose),
}


def record_maths() -> None:
    for name, oracle in UNARY.items():
        low, high = DOMAINS.get(name, (-3, 3))
        same(name, oracle, floats(2, 3, low=low, high=high))
        if name != "nanToNum":
            same(name, oracle, EDGES, smooth=False)
    for name in ["floor", "ceil", "trunc", "round", "rint"]:
        same(name, UNARY[name], HALVES, smooth=False)
        case(name, [i32([-3, 7])], i32([-3, 7]))
    for name in ["asinh", "acosh", "cbrt", "log2", "log10"]:
        same(name, UNARY[name], f64([2.0**100, 1000, 27, 2**29]), smooth=False)
    for name in ["abs", "sign", "negative", "square", "relu"]:
        same(name, UNARY[name], i32([-3, 0, 7]))
    same("sign", np.sign, u8([0, 200]))
    case("sqrt", [i32([4, 2])], np.sqrt(f32([4, 2])))
    x = floats(2, 3)
    case("gelu", [x, {"approximate": True}], jax.nn.gelu(x, approximate=True))
    case("leakyRelu", [x, {"slope": 0.25}], jax.nn.leaky_relu(x, 0.25))
    case("elu", [x, {"alpha": 0.5}], jax.nn.elu(x, 0.5))
    replacements = {"nan": 7, "posInf": 8, "negInf": -9}
    case("nanToNum", [EDGES, replacements], np.nan_to_num(EDGES, nan=7, posinf=8, neginf=-9), smooth=False)


def record_pairs() -> None:
    edges = f64([0, 3, -2, INF, -INF, NAN])
    for name, oracle in BINARY.items():
        same(name, oracle, floats(2, 3, low=-4, high=4), floats(3) + 1 / 1024)
        same(name, oracle, edges[:, None], edges, smooth=False)
    for name in ["add", "subtract", "multiply", "fmod", "mod", "floorDivide", "maximum", "less", "equal"]:
        same(name, BINARY[name], i32([7, -7, 7, -7, 6, 2**31 - 1]), i32([2, 2, -2, -2, 6, 3]))
    same("add", np.add, u8([200, 1]), u8([100, 1]))
    same("mod", np.mod, u32([2**32 - 1, 5]), u32([10, 7]))
    same("add", np.add, floats(0, 3), floats(3))
    same("multiply", np.multiply, floats(), floats())
    same("subtract", np.subtract, 2, floats(3))
    same("maximum", np.maximum, bools([0, 1, 0]), bools([0, 0, 1]))
    same("minimum", np.minimum, bools([1, 1, 0]), bools([1, 0, 1]))
    same("pow", np.power, floats(2, 3, low=0.2), floats(3))
    same("pow", np.power, floats(4), 2)
    same("pow", np.power, floats(4), 3)
    same("pow", np.power, i32([-2, 3]), 5)
    case("pow", [i32([2, 4]), i32([-1, 2])], f32([0.5, 16]))
    case("divide", [i32([1, 7]), i32([2, -2])], f32([0.5, -3.5]))
    x = floats(2, 3)
    same("clip", np.clip, x, -1, 0.5)
    same("clip", np.clip, x, None, floats(3) + 1 / 1024)
    same("clip", np.clip, i32([-5, 0, 9]), -1, 3)
    same("clip", np.clip, EDGES, -1, 1, smooth=False)
    case(
        "isClose",
        [f64([1, 1, NAN]), f64([1.05, 1.5, NAN]), {"rtol": 0.1, "equalNan": True}],
        bools([1, 0, 1]),
    )
    case("allClose", [x, x], bools(np.allclose(x, x)))
    case("allClose", [x, x[0], {"atol": 0.001}], bools(np.allclose(x, x[0], atol=0.001)))


def record_logic() -> None:
    a, b = bools([[0, 0], [1, 1]]), bools([0, 1])
    logical: dict[str, Oracle] = dict(And=np.logical_and, Or=np.logical_or, Xor=np.logical_xor)
    for name, oracle in logical.items():
        same(f"logical{name}", oracle, a, b)
        same(f"logical{name}", oracle, i32([0, 2, -1]), i32([0, 0, 5]))
    same("logicalNot", np.logical_not, a)
    same("where", np.where, a, floats(2, 2), floats(2))
    same("where", np.where, b, floats(2, 2), -1)
    words = i32([-7, 0, 2**31 - 1, 12345])
    bitwise: dict[str, Oracle] = dict(And=np.bitwise_and, Or=np.bitwise_or, Xor=np.bitwise_xor)
    for name, oracle in bitwise.items():
        same(f"bitwise{name}", oracle, words, i32([3, -1, 255, 54321]))
        same(f"bitwise{name}", oracle, u8([200, 7]), 15)
        same(f"bitwise{name}", oracle, a, b)
    same("bitwiseNot", np.invert, words)
    same("bitwiseNot", np.invert, u32([0, 9]))
    same("leftShift", np.left_shift, words, i32([1, 2, 3, 20]))
    same("rightShift", np.right_shift, words, 2)
    same("rightShift", np.right_shift, u32([2**32 - 1]), 4)
    case("unsignedRightShift", [words, 2], words.view(np.uint32) >> 2)


def record_conversions() -> None:
    x = floats(2, 3, low=-4, high=4)
    case("cast", [x, "int32"], x.astype(np.int32))
    case(
        "cast",
        [f64([1e20, -1e20, NAN]), "int32"],
        jnp.array([1e20, -1e20, NAN]).astype(jnp.int32),
        smooth=False,
    )
    case("cast", [i32([-1, 256, 3]), "uint8"], i32([-1, 256, 3]).astype(np.uint8))
    case("cast", [i32([0, 5]), "bool"], bools([0, 5]))
    case("bitcast", [f32([1, -2.5]), "int32"], f32([1, -2.5]).view(np.int32))


def record() -> None:
    record_maths()
    record_pairs()
    record_logic()
    record_conversions()
