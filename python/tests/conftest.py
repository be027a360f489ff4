import os
import subprocess

import pytest

import pliant


def require(is_there, what):
    """Skips a test that cannot run; in CI it fails."""
    if not is_there:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"it needs {what}")


@pytest.fixture(scope="session")
def adapter():
    try:
        pliant.load({}, backend="gpu")
    except pliant.Error as error:
        require(False, f"an adapter: {error}")


@pytest.fixture(params=["cpu", "gpu"])
def backend(request):
    if request.param == "gpu":
        request.getfixturevalue("adapter")
    return request.param


@pytest.fixture
def command_line():
    """Runs the binary that PLIANT_BINARY names."""
    require("PLIANT_BINARY" in os.environ, "PLIANT_BINARY, the path of the `pliant` program")
    return lambda *words: subprocess.run(
        [os.environ["PLIANT_BINARY"], *map(str, words)], check=False, capture_output=True, text=True
    )
