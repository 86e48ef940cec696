"""Spend more time for a better tree of the same size.

blending: a forest answers for rows made up between the real ones, which steadies the splits;
lookahead: the top splits are judged by the subtrees that would follow them;
surgery: the tree is put together, and then measured on the real rows alone.
"""

from collections.abc import Sequence

import numpy as np

from plaintree import progress
from plaintree.engine.problem import Limits, Problem, Sample
from plaintree.learn.ladder import Ladder
from plaintree.learn.thorough.blending import blend
from plaintree.learn.thorough.lookahead import Lookahead
from plaintree.learn.thorough.surgery import remeasured, resettled
from plaintree.learn.validation import overgrown
from plaintree.threads import run_all

__all__ = ["remeasured", "search_ladders"]

_LEAVES_PLANNED = 20  # without a cap: the top that suits this size serves larger trees too


def search_ladders(
    problem: Problem, samples: Sequence[Sample], limits: Limits, seed: int, threads: int
) -> list[Ladder]:
    """A ladder for each sample. Its impurities count the blended rows until it is `remeasured`."""
    planned = min(limits.max_leaf_nodes or _LEAVES_PLANNED, 4 * _LEAVES_PLANNED)
    share, finished = max(1, threads // len(samples)), []

    def search(index: int) -> Ladder:
        sample, random = samples[index], np.random.default_rng([seed, index])
        with progress.listening(None):
            blended, weights = blend(problem, sample, random, share)
            per_real_row = len(weights) / len(sample.rows)
            scaled = limits._replace(
                min_samples_split=int(limits.min_samples_split * per_real_row),
                min_samples_leaf=1 + int((limits.min_samples_leaf - 1) * per_real_row),
            )
            lookahead = Lookahead(blended, weights, overgrown(scaled, len(weights)), random, share)
            ladder = Ladder.of(lookahead.grow(planned))
        finished.append(index)
        progress.report("Searching", len(finished) / len(samples))
        return resettled(ladder, problem, sample, limits.min_samples_leaf)

    progress.report("Searching", 0)
    return run_all(search, range(len(samples)), threads)
