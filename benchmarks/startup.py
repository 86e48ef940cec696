"""Time whole commands on a small table, where starting up is nearly all of the time.

python benchmarks/startup.py
"""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import best_seconds, print_header, print_row

PENGUINS = str(Path(__file__).parent.parent / "examples" / "penguins.csv")

PANDAS_SCRIPT = """
import sys
import pandas as pd
from sklearn.tree import DecisionTreeClassifier, export_text

table = pd.read_csv(sys.argv[1])
X = pd.get_dummies(table.drop(columns="species"))
model = DecisionTreeClassifier().fit(X, table["species"])
print(export_text(model, feature_names=list(X.columns)))
"""


def seconds(*arguments):
    run = partial(subprocess.run, [sys.executable, *arguments], capture_output=True, check=True)
    run()  # compiles, and fills the disk's cache
    return best_seconds(run, runs=5, budget=5)


if __name__ == "__main__":
    print_header("command", "seconds")
    print_row("a pandas and scikit-learn script", seconds("-c", PANDAS_SCRIPT, PENGUINS))
    with TemporaryDirectory() as folder:
        model = str(Path(folder, "model.json"))
        for arguments in (
            ["fit", PENGUINS, "--target", "species", "-o", model],
            ["predict", model, PENGUINS],
            ["show", model],
            ["--help"],
        ):
            print_row(f"plaintree {arguments[0]}", seconds("-m", "plaintree", *arguments))
