import pytest

from SpineCADLib import cli, phantom
from SpineCADLib.core.roles import Weighting
from SpineCADLib.io.images.scans import write_series


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """A folder with the phantom's t1.nrrd and t2.nrrd, and under out/ what `spinecad analyze` makes of them."""
    folder, scans = tmp_path_factory.mktemp("phantom"), phantom.generate_exam(slices=3)
    write_series(scans.find(Weighting.T1), folder / "t1.nrrd")
    write_series(scans.find(Weighting.T2), folder / "t2.nrrd")
    assert cli.main(["analyze", f"--t1={folder}/t1.nrrd", f"--t2={folder}/t2.nrrd", f"--out={folder}/out"]) == 0
    return folder
