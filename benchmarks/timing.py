"""What the benchmarks share: a stopwatch, and tables printed as Markdown."""

import statistics
import time


def best_seconds(call, *, runs=7, budget=1.0):
    """The best of up to `runs` timings; fewer once they have taken `budget` seconds."""
    timings = []
    while len(timings) < runs and sum(timings) < budget:
        start = time.perf_counter()
        call()
        timings.append(time.perf_counter() - start)
    return min(timings)


def print_row(*cells):
    texts = [f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells]
    print("|", " | ".join(texts), "|", flush=True)


def print_header(*names):
    print_row(*names)
    print_row(*["---"] * len(names))


def print_ratios(label, ratios):
    mean = statistics.geometric_mean(ratios)
    print(f"\n{label}: geometric mean {mean:.2f}x, worst {min(ratios):.2f}x\n")
