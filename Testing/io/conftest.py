import pytest

from SpineCADLib.io.cases import case_from_options, read_case
from Testing.io.spines import block_outlines, block_scan


@pytest.fixture(scope="session")
def read():
    """Read files as the commands do."""
    return lambda *path, **options: read_case(case_from_options(*path, **options))


@pytest.fixture(scope="session")
def scan():
    return block_scan()


@pytest.fixture(scope="session")
def outlines():
    return block_outlines()
