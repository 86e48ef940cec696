"""Draw the output of fit.py: python benchmarks/chart.py OUTPUT.txt docs/images/speed.svg"""

import sys
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

lines = [line for line in Path(sys.argv[1]).read_text().splitlines() if line.startswith("|")]
rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines[2:]]
figure = Figure(figsize=(8, 0.28 * len(rows) + 1), layout="constrained")
axes = figure.subplots()
labels = [f"{name}, depth {depth}".replace("depth full", "full") for name, _, depth, *_ in rows]
axes.bar_label(
    axes.barh(labels, [float(row[-1]) for row in rows], color="#1f5490"), fmt="%.1f×", padding=3
)
axes.axvline(1, color="#f2b24a")
axes.invert_yaxis()
axes.margins(x=0.08, y=0.02)
axes.set_xlabel("times as fast as the fastest peer of each case")
axes.spines[["top", "right"]].set_visible(False)
with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "speed"}):
    figure.savefig(sys.argv[2], metadata={"Date": None})
