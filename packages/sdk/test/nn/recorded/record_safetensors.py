"""Writes two files with the `safetensors` package itself. Usage: python record_safetensors.py"""

from pathlib import Path

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

here = Path(__file__).parent

# Weft's own dtypes. Weft must write these same bytes.
own = {
    "double": np.array([0.1, -1e300]),
    "empty": np.zeros((0, 3), np.float32),
    "matrix": np.array([[1.5, -0.0], [np.inf, np.nan]], np.float32),
    "unsigned": np.array([4294967295], np.uint32),
    "scalar": np.array(-7, np.int32),
    "bytes é": np.array([0, 255, 3], np.uint8),
    "flags": np.array([True, False]),
}
save_file(own, here / "own-types.safetensors", {"note": "from Python"})

converted = {
    "half": np.array([1, -2.5, 65504, 2.0**-14, 2.0**-24, -0.0, -np.inf, np.nan], np.float16),
    "brain": np.array([1, -3.140625, 2.0**127, 2.0**-133, np.nan], ml_dtypes.bfloat16),
    "long": np.array([[-(2**31), 2**31 - 1, 0]], np.int64),
    "short": np.array([-32768, 5], np.int16),
    "tiny": np.array([-128], np.int8),
}
save_file(converted, here / "converted-types.safetensors")
