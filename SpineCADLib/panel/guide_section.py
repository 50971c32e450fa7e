"""Leads the user through Koh's manual way, point by point."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from SpineCADLib.core.errors import InputError
from SpineCADLib.panel.feedback import Feedback
from SpineCADLib.scene import current, views
from SpineCADLib.scene.guide import Guide


class GuideSection:
    def __init__(self, ui: Any, feedback: Feedback, on_change: Callable[[], None], analyze: Callable[[], None]) -> None:
        self._ui, self._on_change = ui, on_change
        self.guide: Guide | None = None
        feedback.on_click(ui.placeButton, self._start)
        feedback.on_click(ui.guideBackButton, lambda: self.guide.back() if self.guide else None)
        feedback.on_click(ui.guideSkipButton, lambda: self.guide.skip() if self.guide else None)
        feedback.on_click(ui.guideFinishButton, analyze)

    def show(self) -> None:
        if self.guide and self.guide.node not in current.current_choices().landmarks:
            self.stop()
        self._ui.guideGroup.visible = self.guide is not None
        self._ui.guideLabel.text = self.guide.instruction if self.guide else ""

    def stop(self) -> None:
        if self.guide:
            self.guide.stop()
        self.guide = None

    def _start(self) -> None:
        choices = current.current_choices()
        if not choices.images:
            raise InputError("Choose the T2 or T1 volume to place the points on.")
        views.show_images(choices)
        self.guide = Guide(choices.images)
        replace(choices, landmarks=(self.guide.node,)).store(current.parameter_node())
        self._on_change()
