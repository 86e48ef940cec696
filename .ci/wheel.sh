#!/usr/bin/env bash
# Usage: wheel.sh PYTHON FOLDER. Install the wheel with no extras, and use it outside the clone.
set -euo pipefail
project=$(cd "$(dirname "$0")/.." && pwd)
"$1" -m venv "$2"
cd "$2"
bin/pip wheel --quiet --no-deps --wheel-dir dist "$project"
bin/pip install --quiet dist/plaintree-*.whl
cp "$project/examples/penguins.csv" .

# Several processes at once, while no kernel is compiled yet.
for process in {1..8}; do
    bin/plaintree fit penguins.csv --target species -o "model$process.json" >"fit$process.txt" &
    started[process]=$!
done
for process in "${started[@]}"; do wait "$process"; done
cmp model1.json model2.json
grep Gentoo fit1.txt

bin/plaintree predict model1.json penguins.csv -o predictions.csv
bin/plaintree plot model1.json -o tree.png
bin/plaintree report model1.json penguins.csv -o report.html
bin/plaintree export model1.json --to sql --verify penguins.csv -o tree.sql
if bin/plaintree export model1.json --to onnx -o tree.onnx 2>refusal.txt; then exit 1; fi
grep "pip install" refusal.txt
echo "The wheel works."
