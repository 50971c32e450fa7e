import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import SpineCADLib  # noqa: F401 (turns onnxruntime's telemetry off for every process of the tests)

pytest.register_assert_rewrite("Testing.known_spine")
settings.register_profile(
    "seeded", derandomize=True, max_examples=25, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real scans."""
    if not os.environ.get("SPINECAD_DATA"):
        pytest.skip("SPINECAD_DATA is not set")
    return Path(os.environ["SPINECAD_DATA"]).resolve()
