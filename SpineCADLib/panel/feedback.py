"""A line of the panel that tells the user what happened, errors included."""

from collections.abc import Callable
from typing import Any

from SpineCADLib.cohort.failures import describe
from SpineCADLib.core.errors import InputError

_WARNING_STYLE = "background: rgba(240, 170, 40, 70); border-radius: 3px; padding: 6px"


class Feedback:
    def __init__(self, label: Any) -> None:
        self._label = label
        self.say("")

    def say(self, text: str) -> None:
        self._show(text, "")

    def warn(self, text: str) -> None:
        self._show(text, _WARNING_STYLE)

    def report(self, error: Exception) -> None:
        """Show an error. One that is SpineCAD's own fault is raised again, for Slicer's log."""
        if isinstance(error, InputError | OSError | MemoryError):
            self.warn(describe(error))
        else:
            self.warn(f"That failed through {describe(error)}. The error log has the details.")
            raise error

    def guarded(self, action: Callable[[], object]) -> Callable[..., None]:
        """A slot that shows its error. Slicer would only print it, and the button would seem to do nothing."""

        def slot(*_arguments: object) -> None:
            try:
                action()
            except Exception as error:
                self.report(error)

        return slot

    def on_click(self, button: Any, action: Callable[[], object]) -> None:
        def afresh() -> None:
            self.say("")
            action()

        button.connect("clicked()", self.guarded(afresh))

    def _show(self, text: str, style: str) -> None:
        self._label.text = text
        self._label.styleSheet = style
        self._label.visible = bool(text)
