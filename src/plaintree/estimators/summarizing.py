"""The one screen that says what a model is and how far to trust it."""

from typing import TYPE_CHECKING

from plaintree.estimators.fitted import Fitted

if TYPE_CHECKING:
    from plaintree.views.display import Text


class Summarizing(Fitted):
    """`summary`, for trees and forests."""

    def summary(self) -> "Text":
        """The model on one screen, as a string that shows itself line by line.

        It holds the score to expect on new rows beside that of always guessing the same, the tree
        or its top, what smaller trees would score, the columns that matter, the leaves that rest
        on few rows, and what fitting had to say about the table.
        """
        from plaintree.views.summary import summary

        return summary(self._model)
