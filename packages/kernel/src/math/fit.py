"""Fits the polynomials of this folder, and prints their coefficients, lowest first. It needs NumPy.

Each minimises the greatest weighted error, by Lawson's reweighted least squares. Coefficients are rounded to
float32 one at a time, and the later ones are fitted again to make up for it.
"""

import math
from collections.abc import Callable

import numpy as np

Curve = Callable[[np.ndarray], np.ndarray]


def fit(name: str, low: float, high: float, count: int, target: Curve, weight: Curve) -> None:
    x = (low + high) / 2 + (high - low) / 2 * np.cos(np.pi * (np.arange(2000) + 0.5) / 2000)
    scale = np.abs(weight(x))
    rest = target(x) * scale
    columns = np.vander(x, count, increasing=True) * scale[:, None]
    coefficients = []
    for first in range(count):
        emphasis = np.ones_like(x)
        for _ in range(200):
            root = np.sqrt(emphasis)
            solution = np.linalg.lstsq(columns[:, first:] * root[:, None], rest * root, rcond=None)[0]
            emphasis *= np.abs(columns[:, first:] @ solution - rest) + 1e-30
            emphasis /= emphasis.sum()
        coefficients.append(np.float32(solution[0]))
        rest = rest - columns[:, first] * float(coefficients[-1])
    print(f"{name} = [{', '.join(map(str, coefficients))}]; // error {np.abs(rest).max():.1e}")


erf, erfc, root = np.vectorize(math.erf), np.vectorize(math.erfc), np.sqrt
HALF_LN2 = 0.3467

fit("EXP", -HALF_LN2, HALF_LN2, 5, lambda r: np.expm1(r) / r, lambda r: r / np.exp(r))
fit(
    "EXPM1",
    -HALF_LN2,
    HALF_LN2,
    5,
    lambda r: (np.expm1(r) - r) / r**2,
    lambda r: r**2 / np.expm1(r),
)
fit(
    "TANH",
    0,
    (HALF_LN2 / 2) ** 2,
    2,
    lambda z: (np.tanh(root(z)) / root(z) - 1) / z,
    lambda z: z,
)
fit(
    "ERF_NEAR",
    0,
    1,
    6,
    lambda z: erf(root(z)) / root(z) - 1,
    lambda z: root(z) / erf(root(z)),
)
fit("ERF_FAR", 0, 3, 6, lambda d: np.log2(erfc(d + 1)), lambda d: erfc(d + 1))
fit(
    "LOG",
    0.5**0.5 - 1,
    2**0.5 - 1,
    8,
    lambda f: (np.log1p(f) - f) / f**2,
    lambda f: f**2 / np.log1p(f),
)
fit("SIN", 0, 0.81**2, 3, lambda z: (np.sin(root(z)) / root(z) - 1) / z, lambda z: z)
fit(
    "COS",
    0,
    0.81**2,
    4,
    lambda z: (np.cos(root(z)) - 1) / z,
    lambda z: z / np.cos(root(z)),
)
fit("ATAN", 0, 1, 8, lambda z: (np.arctan(root(z)) / root(z) - 1) / z, lambda z: z)
