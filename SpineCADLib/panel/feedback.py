"""A line of the panel that tells the user what happened, errors included."""

from collections.abc import Callable
from typing import Any

from SpineCADLib.cohort.failures import describe
from SpineCADLib.core.errors import InputError
from SpineCADLib.panel import desktop

_WARNING_STYLE = "background: rgba(240, 170, 40, 70); border-radius: 3px; padding: 6px"


class Feedback:
    def __init__(self, label: Any) -> None:
        self._label = label
        self._home: int | None = None
        """Its usual place, while it is elsewhere."""
        self.say("")

    def say(self, text: str) -> None:
        self._show(text, "")

    def warn(self, text: str) -> None:
        self._show(text, _WARNING_STYLE)
        desktop.show_status(text)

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

    def on_click(self, button: Any, action: Callable[[], object], under: Any = None) -> None:
        """What the action has to say appears `under` a widget of the label's own layout, if one is given."""

        def afresh() -> None:
            self.say("")
            if under is not None:
                self._move_under(under)
            action()

        button.connect("clicked()", self.guarded(afresh))

    def _move_under(self, widget: Any) -> None:
        layout = self._label.parent().layout()
        self._home = layout.indexOf(self._label)
        layout.removeWidget(self._label)
        layout.insertWidget(layout.indexOf(widget) + 1, self._label)

    def _show(self, text: str, style: str) -> None:
        if not text and self._home is not None:
            layout = self._label.parent().layout()
            layout.removeWidget(self._label)
            layout.insertWidget(self._home, self._label)
            self._home = None
        self._label.text = text
        self._label.styleSheet = style
        self._label.visible = bool(text)
