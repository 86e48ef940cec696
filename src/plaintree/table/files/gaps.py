"""The texts that stand for a missing value."""

# In any column. They are matched in their case: Na is sodium, and Nan is a name.
GAPS = frozenset(
    [
        "",
        "?",
        "NA",
        "na",
        "N/A",
        "n/a",
        "N/a",
        "N.A.",
        "n.a.",
        "NaN",
        "nan",
        "NULL",
        "null",
        "<NA>",
        "NaT",
        r"\N",
        "#N/A",
        "#DIV/0!",
        "#VALUE!",
        "#REF!",
        "#NAME?",
        "#NUM!",
        "#NULL!",
    ]
)

# Among numbers or dates, in any case. Among words, these may be levels.
GAPS_AMONG_VALUES = frozenset(
    [*(gap.lower() for gap in GAPS), "none", "-nan", "-", "--", "---", "–", "—", ".", "..", "..."]
)
