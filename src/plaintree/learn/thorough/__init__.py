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
from plaintree.learn.sizing import Scorer, Sized, choose_size
from plaintree.learn.thorough.blending import blend
from plaintree.learn.thorough.lookahead import Lookahead
from plaintree.learn.thorough.surgery import remeasured, resettled
from plaintree.learn.validation import Validation, overgrown
from plaintree.model.findings import KEPT_GREEDY
from plaintree.threads import run_all

_LEAVES_PLANNED = 20  # without a cap: the top that suits this size serves larger trees too
_ALWAYS_READABLE = 16  # leaves; past that, a thorough tree is no larger than the greedy one


def improve_on(
    greedy: Sized,
    validation: Validation,
    limits: Limits,
    seed: int,
    rule: str,
    scorer: Scorer | None,
) -> Sized:
    """The tree that the search finds, sized as the greedy one was, unless that one is better."""
    if not (to_beat := greedy.findings.score):
        return greedy
    problem, samples = validation.problem, validation.samples
    ladders = _search_ladders(problem, samples, limits, seed, validation.threads)
    most_leaves = limits.max_leaf_nodes or max(greedy.tree.n_leaves, _ALWAYS_READABLE)
    tree, findings = choose_size(validation, ladders, most_leaves, rule, scorer, frugal=False)
    # A forest is a poor guide where one tree can be exact. Half the reach is a standard error.
    if not (score := findings.score) or to_beat.value >= (score.value + score.high) / 2:
        return Sized(greedy.tree, greedy.findings._replace(notes=(KEPT_GREEDY,)))
    return Sized(remeasured(tree, problem, samples[-1]), findings)


def _search_ladders(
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
