"""What a change of the user's choices means. One patient's scans and outlines never stay chosen beside another's."""

from dataclasses import replace

from SpineCADLib.scene import session, views
from SpineCADLib.scene.choices import Choices
from SpineCADLib.scene.record import Record


def choose(wanted: Choices) -> None:
    before = session.current_choices()
    for role, other in (("t2", "t1"), ("t1", "t2")):
        if getattr(wanted, role) not in (None, getattr(before, role)):
            wanted = _after_new_image(before, wanted, role, other)
    reading = session.reading_of(wanted)
    if reading and wanted.subject == before.subject and wanted.models != before.models:
        reading.use_models(wanted.models)
    elif reading and wanted.subject != before.subject:
        wanted = replace(wanted, models=reading.record.choices.models)
        reading.show()
    wanted.store(session.parameter_node())
    if not reading and wanted.images and wanted.images != before.images:
        views.show_images(wanted)


def _after_new_image(before: Choices, wanted: Choices, role: str, other: str) -> Choices:
    image, partner = getattr(wanted, role), getattr(wanted, other)
    analyzed = [record.choices for record in Record.all() if record.is_whole]
    leaves_a_case = getattr(before, role) and any(each.subject == before.subject for each in analyzed)
    partner_is_taken = partner and any(
        getattr(each, other) is partner and getattr(each, role) not in (None, image) for each in analyzed
    )
    if partner and not (leaves_a_case or partner_is_taken):
        return wanted
    afresh = Choices(**{role: image}, models=wanted.models) if leaves_a_case or partner_is_taken else wanted
    return next((each for each in reversed(analyzed) if getattr(each, role) is image), afresh)
