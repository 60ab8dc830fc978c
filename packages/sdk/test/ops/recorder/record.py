"""Writes ../ops.expected.json, one case a line.

Usage: python -B record.py, with NumPy, SciPy and JAX installed.
"""

import json
from pathlib import Path

import jax
import numpy

import arrays
import elementwise
import networks
from table import CASES


def main() -> None:
    for family in (elementwise, arrays, networks):
        family.record()
    lines = ",\n".join(json.dumps(case, separators=(",", ":"), allow_nan=False) for case in CASES)
    source = f"NumPy {numpy.__version__}, JAX {jax.__version__}"
    path = Path(__file__).parent.parent / "ops.expected.json"
    path.write_text(f'{{"version":1,"source":"{source}","cases":[\n{lines}\n]}}\n')
    print(f"Recorded {len(CASES)} cases.")


if __name__ == "__main__":
    main()
