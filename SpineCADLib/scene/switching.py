"""What a change of the user's choices means. One patient's scans and outlines never stay chosen beside another's."""

from dataclasses import replace

from SpineCADLib.core.roles import ROLES, role_named
from SpineCADLib.scene import current, guide, views
from SpineCADLib.scene.choices import Choices
from SpineCADLib.scene.nodes import Node
from SpineCADLib.scene.record import Record


def choose(wanted: Choices) -> None:
    before = current.current_choices()
    for chosen in wanted.volumes:
        if chosen in wanted.volumes and chosen not in before.volumes:
            wanted = _after_new_image(before, wanted, chosen)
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


def _after_new_image(before: Choices, wanted: Choices, chosen: tuple[str, Node]) -> Choices:
    analyzed = [record.choices for record in Record.all() if record.is_whole]
    replaces_one = any(each[0] == chosen[0] and each not in wanted.volumes for each in before.volumes)
    leaves_a_case = replaces_one and any(each.subject == before.subject for each in analyzed)
    if leaves_a_case or any(_is_left_over(wanted, record, chosen) for record in Record.all()):
        wanted = Choices((chosen,), models=wanted.models)
    elif len(wanted.volumes) > 1:
        return wanted
    return next((each for each in reversed(analyzed) if chosen in each.volumes), wanted)


def _is_left_over(wanted: Choices, record: Record, chosen: tuple[str, Node]) -> bool:
    """Whether the other choices remain from a case of another image, which has since been unchosen or deleted."""
    theirs, had = record.choices, record["subject"]
    if chosen in theirs.volumes:
        return False
    if partners := [each for each in wanted.volumes if each != chosen]:
        adds_a_block = role_named(chosen[0]).repeats and all(each in wanted.volumes for each in theirs.volumes)
        return chosen[0] in had and not adds_a_block and any(each in theirs.volumes for each in partners)
    had_images = any(role.name in had for role in ROLES)
    return had_images and wanted == replace(theirs, volumes=wanted.volumes, models=wanted.models)
