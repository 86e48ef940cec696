"""A seeded table whose names and levels are hard to draw and to put on a page."""

import numpy as np
import pandas as pd

LONG_NAME = "In which city does the customer say that they lived for most of last year"
MARKUP = "cost $x$ <b>&amp;"
SCRIPT = "</script><script>window.injected=1</script>"
TARGET = "outcome <i>$y$"
CLASSES = ["Approved without any further conditions", "<img src=x onerror=injected=1>", "$a_$ 保留"]


def awkward_rows(count=1500, seed=0):
    """Every kind of column, all of which bear on `TARGET`."""
    random = np.random.default_rng(seed)
    city = random.integers(50, size=count)
    start = pd.Timestamp("2020-01-01")
    rows = pd.DataFrame(
        {
            LONG_NAME: [f"Port Saint-Someplace {number}" for number in city],
            "Сумма заказа": random.gamma(2, 100, count).round(2),
            MARKUP: random.choice(["$a$", SCRIPT, "{{ 7 * 7 }}", "two\nlines", None], count),
            "age": random.integers(9, 45, count) * 2,
            "ratio": random.random(count).astype(np.float32),
            "joined": start + pd.to_timedelta(random.integers(1500, size=count), "D"),
            "seen": start.tz_localize("UTC")
            + pd.to_timedelta(random.integers(10**8, size=count), "s"),
            "wait": pd.to_timedelta(random.integers(10**5, size=count), "s"),
            "member": random.random(count) < 0.5,
        }
    )
    rows.loc[random.random(count) < 0.1, "Сумма заказа"] = np.nan
    signs = [
        city % 3 == 0,
        city % 3 == 0,
        rows["Сумма заказа"].isna(),
        rows["Сумма заказа"] > 200,
        rows[MARKUP].isin(["$a$", SCRIPT]),
        rows.age > 43,
        rows.ratio > 0.4,
        rows.joined > "2022-03-01",
        rows.seen > "2021-06-01",
        rows.wait > "10h",
        rows.member,
    ]
    rows[TARGET] = np.array(CLASSES)[np.digitize(np.sum(signs, axis=0), [4.5, 6.5])]
    return rows
