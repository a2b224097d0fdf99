import os

import pytest

pytest.register_assert_rewrite("real_frameworks")

from real_frameworks import Frameworks  # noqa: E402


@pytest.fixture(scope="session")
def real(tmp_path_factory):
    """Runs real frameworks on the simulator. All test files and workers share its runs."""
    folder = tmp_path_factory.getbasetemp()
    return Frameworks((folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder) / "runs")
