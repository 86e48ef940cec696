"""Users' text stays text in every view in words, in a terminal and in a notebook."""

import re
from html import unescape

import pytest

from plaintree import DecisionTreeClassifier

TRICKY = "<img src=x>&amp; $x$ \x1b[31m\n"
TABLE = {TRICKY: [f"a{TRICKY}", f"b{TRICKY}"] * 5, f"y{TRICKY}": [f"c{TRICKY}", f"d{TRICKY}"] * 5}
ROW = {TRICKY: f"a{TRICKY}"}


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("summary", []),
        ("to_text", []),
        ("rules", []),
        ("show_work", [TABLE]),
        ("explain", [ROW]),
        ("what_if", [ROW]),
    ],
)
def test_markup_and_control_characters_are_shown_and_not_obeyed(method, arguments):
    view = getattr(DecisionTreeClassifier().fit(TABLE, f"y{TRICKY}"), method)(*arguments)
    html = view._repr_html_()
    assert "<img" not in html and "tex2jax_ignore" in html
    for text in str(view), unescape(re.sub("<[^>]*>", "", html)):
        assert r"<img src=x>&amp; $x$ \x1b[31m\n" in text and "\x1b" not in text
