"""Colours that stay distinct in greyscale and to colour-blind readers."""

from colorsys import hls_to_rgb

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, to_hex, to_rgb

INK = "#1c2530"
MUTED = "#58636f"
OUTLINE = "#9aa4af"
RULE = "#dfe3e8"
OTHER = "#cfd4da"
PAPER = "#ffffff"
FADED = 0.36  # the strength of what lies off a highlighted path

# Each differs from those before it in lightness, as far as possible.
CLASSES = ("#1d5490", "#f6b445", "#2f9c8b", "#40204f", "#b3dcf5", "#c2492b", "#e08ab8", "#6b6b1f")
EVENT, NO_EVENT = "#1f5fa8", "#d9cdb4"  # the class of interest, and the rest
RANGES = "#d3dfeb", "#8fabc7"  # the outer and the inner range of a leaf's rows

_STOPS = ["#f2d066", "#8cc684", "#3aa0a8", "#2266a2", "#1b2f6b"]
_RAMP = LinearSegmentedColormap.from_list("amounts", _STOPS, 1024)
_GOLDEN_TURN = 0.381966


def of_class(index: int) -> str:
    if index < len(CLASSES):
        return CLASSES[index]
    return to_hex(hls_to_rgb(index * _GOLDEN_TURN % 1, (0.34, 0.72, 0.52)[index % 3], 0.5))


def of_amount(share: float) -> str:
    """From pale at 0 to dark at 1."""
    return to_hex(_RAMP(float(share)))


def tint(colour: str, strength: float) -> str:
    """The colour thinned with white."""
    red, green, blue = (1 - strength * (1 - channel) for channel in to_rgb(colour))
    return to_hex((red, green, blue))


def ink_on(colour: str) -> str:
    """Dark or white, whichever reads better on this colour."""
    luminance = np.dot(np.power(to_rgb(colour), 2.2), (0.2126, 0.7152, 0.0722))
    return "#0b1016" if luminance > 0.2 else PAPER
