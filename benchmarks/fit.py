"""Time the whole `fit` beside the peers', on two threads.

python benchmarks/fit.py [--forest] [--peers NAME ...] [--no-generated] [FOLDER or FILE ...]
"""

import argparse
from functools import partial

import tables
from peers import forest_fitters, tree_fitters
from timing import best_seconds, print_header, print_ratios, print_row

GENERATED_FOR_TREES = [
    partial(tables.classification, 100_000, 30, 5),
    partial(tables.friedman, 100_000, 20),
    partial(tables.classification, 1_000_000, 20, 2),
]
GENERATED_FOR_FORESTS = [partial(tables.classification, 100_000, 20, 2)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help="the target is each table's last column")
    parser.add_argument("--forest", action="store_true", help="100 trees in place of one")
    parser.add_argument("--peers", nargs="+", help="only these peers")
    parser.add_argument("--no-generated", action="store_true", help="only the tables given")
    options = parser.parse_args()

    makers = [partial(tables.read_case, path) for path in tables.files_in(options.tables)]
    if not options.no_generated:
        makers += GENERATED_FOR_FORESTS if options.forest else GENERATED_FOR_TREES
    ratios = []
    for make in makers:
        case = make()
        for depth in [None] if options.forest else [6, None]:
            fitters = forest_fitters(case, 100) if options.forest else tree_fitters(case, depth)
            peers = options.peers or list(fitters)[1:]
            if not ratios:
                print_header("table", "shape", "depth", "plaintree", *peers, "fastest peer / ours")
            fitters["plaintree"]()  # so that compiling is not timed
            ours = best_seconds(fitters["plaintree"])
            theirs = [best_seconds(fitters[peer]) if fitters[peer] else "" for peer in peers]
            ratios.append(min(seconds for seconds in theirs if seconds) / ours)
            print_row(case.name, case.shape, depth or "full", ours, *theirs, f"{ratios[-1]:.1f}")
    print_ratios("Against the fastest peer of each case", ratios)


if __name__ == "__main__":
    main()
