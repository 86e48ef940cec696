"""The methods that draw a fitted model."""

import os
from typing import TYPE_CHECKING, Any, TypeAlias

from plaintree.estimators.explaining import Explaining

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Destination: TypeAlias = str | os.PathLike[str] | None


class Picturing(Explaining):
    """Pictures, charts and the report. Each plot returns a figure that a notebook displays."""

    def plot(
        self,
        path: Destination = None,
        *,
        row: Any = None,
        max_leaves: int | None = 20,
        max_depth: int | None = None,
        impurity: bool = False,
        node_ids: bool = False,
        title: str | None = None,
        output: str | int = 0,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """Draw the tree.

        Parameters
        ----------
        path : str or path, optional
            A file to write, ending in .svg, .png or .pdf.
        row : dict, list, pandas Series, or a table of one row, optional
            Highlight this row's path, which is never folded, and show its values.
        max_leaves : int or None
            Show the splits that matter most, down to this many ends; fold and count the rest.
            None shows them all, up to 1,000.
        max_depth : int, optional
            Fold what lies deeper.
        impurity : bool
            Show each node's impurity.
        node_ids : bool
            Show each node's number, as `show_work` takes it.
        title : str, optional
            In place of the one that names the target.
        output : str or int
            Which of several targets to show, by name or position.
        ax : matplotlib Axes, optional
            Draw on these axes, scaled to fit, and not on a new figure.

        Returns
        -------
        matplotlib Figure
        """
        from plaintree.views.picture.excerpt import Choices, Excerpt
        from plaintree.views.picture.figure import finish
        from plaintree.views.picture.tree import tree_scene

        choices = Choices(max_leaves, max_depth, impurity, node_ids, title, output)
        excerpt = Excerpt(self._model, choices, None if row is None else self._case(row))
        return finish(tree_scene(excerpt).draw(ax), path)
