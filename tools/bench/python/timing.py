"""Times one workload. src/timing.ts follows the same method."""

import json
import resource
import statistics
import sys
from collections.abc import Callable
from time import perf_counter

import numpy as np

# Does the work once and returns its finished result, as anything that NumPy can read.
type Call = Callable[[], object]

WARM_UP_SECONDS = 0.25
SAMPLING_SECONDS = 0.75
LEAST_SAMPLES = 2
# Reading the clock would be a good part of a call as short as this, so such calls are timed in batches.
SHORT_CALL_SECONDS = 1e-4
BATCH = 100


def seconds_per_call(call: Call, calls: int) -> float:
    started = perf_counter()
    for _ in range(calls):
        call()
    return (perf_counter() - started) / calls


def repeat_for(seconds: float, least: int, call: Call, calls: int) -> list[float]:
    times: list[float] = []
    end = perf_counter() + seconds
    while len(times) < least or perf_counter() < end:
        times.append(seconds_per_call(call, calls))
    return times


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def serve(workloads: dict[str, Callable[[], Call]]) -> None:
    """Prints a measurement of the workload that the last argument names, for each line of standard input."""
    call = workloads[sys.argv[-1]]()
    first_call = seconds_per_call(call, 1)
    call()
    # A training step's third loss has seen two updates, so it checks the gradients and the optimiser too.
    check = np.sqrt(np.square(np.asarray(call(), np.float64)).sum())
    for _ in sys.stdin:
        warm = repeat_for(WARM_UP_SECONDS, 1, call, 1)
        calls = BATCH if statistics.median(warm) < SHORT_CALL_SECONDS else 1
        samples = repeat_for(SAMPLING_SECONDS, LEAST_SAMPLES, call, calls)
        measurement = {
            "ms": 1000 * statistics.median(samples),
            "firstCallMs": 1000 * first_call,
            "check": float(check) if np.isfinite(check) else None,
            "peakMegabytes": peak_megabytes(),
        }
        print(json.dumps(measurement), flush=True)
