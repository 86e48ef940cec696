"""A forest's `estimators_`: a list whose edits reach the forest, as they do in scikit-learn."""

from collections.abc import Callable, Iterable
from typing import Any


def _reaching_the_forest(edit: Callable[..., Any]) -> Any:
    def method(trees: "TreeList", *arguments: Any, **keywords: Any) -> Any:
        result = edit(trees, *arguments, **keywords)
        if trees.forest.model_ is trees.model:  # or the forest has been fitted anew since
            trees.forest.estimators_ = trees
            trees.model = trees.forest.model_
        return result

    return method


class TreeList(list[Any]):
    """Its slices, copies and pickles are plain lists."""

    def __init__(self, forest: Any, trees: Iterable[Any]) -> None:
        super().__init__(trees)
        self.forest, self.model = forest, forest.model_

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)

    append = _reaching_the_forest(list.append)
    extend = _reaching_the_forest(list.extend)
    insert = _reaching_the_forest(list.insert)
    remove = _reaching_the_forest(list.remove)
    pop = _reaching_the_forest(list.pop)
    sort = _reaching_the_forest(list.sort)
    reverse = _reaching_the_forest(list.reverse)
    __setitem__ = _reaching_the_forest(list.__setitem__)
    __delitem__ = _reaching_the_forest(list.__delitem__)
