"""Times tf.data on a folder of JPEGs, as time-weft.ts times Weft. Usage: tf_data_peer.py FOLDER PASSES"""

import json
import os
import sys
from pathlib import Path
from time import perf_counter

import tensorflow as tf
from tensorflow import Tensor

from timing import peak_megabytes

SAMPLED_BATCHES = 16
SAMPLE_STRIDE = 4999


def load(path: Tensor, label: Tensor) -> tuple[Tensor, Tensor]:
    """The same work as Weft's: the accurate DCT, smooth upsampling, and a batch of bytes."""
    image = tf.io.decode_jpeg(tf.io.read_file(path), channels=3, dct_method="INTEGER_ACCURATE")
    return tf.cast(tf.image.resize(image, (224, 224)), tf.uint8), label


def batches_of(folder: Path) -> tf.data.Dataset:
    paths = sorted(folder.glob("*/*.jpg"))
    classes = sorted({path.parent for path in paths})
    labels = [classes.index(path.parent) for path in paths]
    files = tf.data.Dataset.from_tensor_slices(([str(path) for path in paths], labels))
    # The same settings as Weft's. They beat AUTOTUNE, which starts again at each pass.
    options = tf.data.Options()
    options.autotune.enabled = False
    parallel = 4 * (os.cpu_count() or 1)
    return files.map(load, num_parallel_calls=parallel).batch(32).prefetch(2).with_options(options)


def main() -> None:
    batches = batches_of(Path(sys.argv[1]))
    seconds: list[float] = []
    labels: list[int] = []
    samples: list[int] = []
    for at, (image, label) in enumerate(batches):
        if at < SAMPLED_BATCHES:
            labels += label.numpy().tolist()
            samples += image.numpy().ravel()[::SAMPLE_STRIDE].tolist()
    for _ in range(int(sys.argv[2])):
        # The clock stops at the last batch: ending an iterator is no part of the work.
        started = ended = perf_counter()
        for _batch in batches:
            ended = perf_counter()
        seconds.append(ended - started)
    peak = peak_megabytes()
    print(json.dumps({"seconds": seconds, "peakMegabytes": peak, "labels": labels, "samples": samples}))


if __name__ == "__main__":
    main()
