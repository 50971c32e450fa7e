"""HTML pages from the templates. Every value is escaped."""

import os
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from SpineCADLib import __version__

if TYPE_CHECKING:
    import jinja2


@cache
def _environment() -> "jinja2.Environment":
    import jinja2  # Slicer doesn't bundle it, and the panel must open before it is installed

    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,  # compiles faster, which counts for more in a process that renders once
    )


def write_page(path: Path, template_name: str, **values: object) -> None:
    """Render straight into a file, so that a long page is never held in memory.

    Templates extend `base.html`, and fill its blocks `title`, `style` and `body`.
    """
    page = _environment().get_template(template_name).stream(values, version=__version__)
    with path.open("wb") as file:
        page.dump(file, "utf-8", "backslashreplace")


def link(target: Path, folder: Path) -> str:
    """The address of a file for a page in `folder`: relative, so that it tells nothing of the folders above both."""
    target, folder = target.resolve(), folder.resolve()
    if target.drive != folder.drive:
        return target.as_uri()
    return quote(os.fsencode(Path(os.path.relpath(target, folder)).as_posix()))
