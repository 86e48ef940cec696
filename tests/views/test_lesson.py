"""The example notebook runs, and what its text claims is true."""

import json


def test_the_lesson(examples, monkeypatch):
    monkeypatch.chdir(examples)
    names = {}
    for cell in json.loads((examples / "lesson.ipynb").read_text("utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            assert not cell["outputs"]
            exec("".join(cell["source"]), names)
    model, pruned, person = names["model"], names["pruned"], names["person"]
    assert (model.get_n_leaves(), model.predict(person)[0]) == (3, "Yes")
    assert (pruned.get_n_leaves(), pruned.predict(person)[0]) == (2, "No")
    assert pruned.score(names["people"]) == 8 / 9
