"""Seeded rows of every kind of column, with gaps, for the tests of the views in words."""

import datetime as dt

import numpy as np

LEVELS = ["red", "green", "blue", "a, b", "missing", "", "<b>$x$"]


def mixed_rows(count, seed, unseen=False):
    """A list of dicts, and a numeric target that depends on every column."""
    random = np.random.default_rng(seed)
    rows, target = [], []
    for _ in range(count):
        age, day, colour = random.integers([20, 20, len(LEVELS) + unseen]).tolist()
        size, member = round(random.normal(), 2), bool(random.integers(2))
        row = {
            "age": age,
            "size": size,
            "colour": [*LEVELS, "mauve"][colour],
            "member": member,
            "day": dt.date(2026, 1, 1 + day),
        }
        rows.append({name: None if random.random() < 0.1 else cell for name, cell in row.items()})
        target.append(age / 10 + size + colour % 3 + member + day / 10 + random.normal())
    return rows, np.array(target)


def as_classes(target):
    return np.array(["low", "middle", "high"])[np.digitize(target, [2.5, 4])]
