import pytest
import slicer

from Testing.host import application
from Testing.host.phantom_files import study  # noqa: F401
from Testing.host.user import User, load_volume

pytest.register_assert_rewrite("Testing.panel.helpers")


@pytest.fixture
def user():
    """Someone at a new panel, in an empty scene. Any exception in a slot or an observer fails the test."""
    host = application.start()
    host.errors.clear()
    user = User(host)
    yield user
    slicer.mrmlScene.Clear(0)
    try:
        user.settle()
    finally:
        user.close()


@pytest.fixture
def images(user, study):  # noqa: F811
    return {"t2": load_volume(study / "t2.nrrd"), "t1": load_volume(study / "t1.nrrd")}


@pytest.fixture
def reading(user, images):
    return user.analyze(**images)
