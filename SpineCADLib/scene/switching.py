"""What a change of the user's choices means. One patient's scans and outlines never stay chosen beside another's."""

from dataclasses import replace

from SpineCADLib.scene import current, guide, views
from SpineCADLib.scene.choices import Choices
from SpineCADLib.scene.record import Record


def choose(wanted: Choices) -> None:
    before = current.current_choices()
    for role, other in (("t2", "t1"), ("t1", "t2")):
        if getattr(wanted, role) not in (None, getattr(before, role)):
            wanted = _after_new_image(before, wanted, role, other)
    if wanted.images != before.images:
        left = [node for node in wanted.landmarks if guide.was_placed_elsewhere(node, wanted.images)]
        for node in left:
            node.SetDisplayVisibility(False)
        wanted = replace(wanted, landmarks=tuple(node for node in wanted.landmarks if node not in left))
    reading = current.reading_of(wanted)
    if reading and wanted.subject == before.subject and wanted.models != before.models:
        reading.use_models(wanted.models)
    elif reading and wanted.subject != before.subject:
        wanted = replace(wanted, models=reading.record.choices.models)
        reading.show()
    wanted.store(current.parameter_node())
    if not reading and wanted.images and wanted.images != before.images:
        views.show_images(wanted)


def _after_new_image(before: Choices, wanted: Choices, role: str, other: str) -> Choices:
    image, partner = getattr(wanted, role), getattr(wanted, other)
    analyzed = [record.choices for record in Record.all() if record.is_whole]
    leaves_a_case = getattr(before, role) and any(each.subject == before.subject for each in analyzed)
    if leaves_a_case or any(_is_left_over(wanted, record, role, other) for record in Record.all()):
        wanted = Choices(**{role: image}, models=wanted.models)
    elif partner:
        return wanted
    return next((each for each in reversed(analyzed) if getattr(each, role) is image), wanted)


def _is_left_over(wanted: Choices, record: Record, role: str, other: str) -> bool:
    """Whether the other choices remain from a case of another image, which has since been unchosen or deleted."""
    theirs, had = record.choices, dict(zip(("t2", "t1"), record["subject"], strict=False))
    if getattr(theirs, role) is getattr(wanted, role):
        return False
    if partner := getattr(wanted, other):
        return had[role] and getattr(theirs, other) is partner
    return any(had.values()) and wanted == replace(theirs, t2=wanted.t2, t1=wanted.t1, models=wanted.models)
