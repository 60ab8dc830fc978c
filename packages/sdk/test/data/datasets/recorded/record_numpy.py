"""Writes the arrays that arrays.test.ts reads, and NumPy's own account of them. Run it in this folder."""

import json

import numpy as np

counts = np.arange(24).reshape(2, 3, 4)
arrays = {"bool": counts % 3 == 0, "scalar": np.float32(2.5), "empty": np.zeros((0, 3), np.float32)}
for kind in ["u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8"]:
    values = {"u": counts * 11, "i": counts * 10 - 120, "f": (counts - 11) / 7}[kind[0]]
    arrays[kind] = values.astype(f"<{kind}")
    arrays[f"{kind} big Fortran"] = np.asfortranarray(values.astype(f">{kind}"))
arrays["f2 edges"] = np.array([6e-8, 6.1e-5, 65504, -0.0, np.inf, np.nan], np.float16)
arrays["i8 edges"] = np.array([-(2**31), 2**31 - 1], np.int64)
np.savez_compressed("numbers.npz", **arrays)
np.savez(
    "others.npz",
    wide=np.array([1, 2**31]),
    complex=np.array([1j]),
    pickled=np.array([{}], object),
    records=np.zeros(1, [("a", "i4")]),
    words=np.array(["a", "größe", "🧵"], ">U5"),
    bytes=np.array([b"ab", b"c"]),
)
np.save("rows.npy", counts.astype(">i8"))
with open("fortran-3.npy", "wb") as file:
    np.lib.format.write_array(file, np.asfortranarray(counts, np.int16), version=(3, 0))
with open("numbers.json", "w") as account:
    facts = {name: [it.shape, " ".join(repr(float(x)) for x in it.ravel())] for name, it in arrays.items()}
    json.dump(facts, account)
