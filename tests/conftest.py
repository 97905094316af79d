import os
from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    """A function from a file's name to its path. The files are not ours to ship, so outside CI a test skips."""

    def find(name):
        if not (DATA / name).exists():
            (pytest.fail if os.environ.get("CI") else pytest.skip)(
                f"{name} is not distributed with bicsel; put it in ../shared/data to run this test"
            )
        return DATA / name

    return find
