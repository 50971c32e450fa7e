import pytest

from SpineCADLib.cli import main


@pytest.fixture(scope="module", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPINECAD_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def spinecad(capsys):
    """Run a command, check its exit code and give all that it printed."""

    def run(*arguments, code=0):
        returned = main([*map(str, arguments), "--jobs", "1"])
        printed = "".join(capsys.readouterr())
        assert returned == code, printed
        return printed

    return run
