import os
import sys
from pathlib import Path

import pytest

from tests.radio import Radio
from tests.stage import LoggedHub
from voiced.errors import VoicedError
from voiced.models import learnt, loaded
from voiced.settings import loading, profiles


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    """Keep the tests away from the settings and state of whoever runs them."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setattr(loading, "SYSTEM_FILE", tmp_path / "etc/config.toml")
    monkeypatch.setattr(profiles, "SERVICE_FOLDER", tmp_path / "var/profiles")
    monkeypatch.setattr(learnt, "SERVICE_FOLDER", tmp_path / "var/words")


@pytest.fixture
def events():
    return []


@pytest.fixture
def emit(events):
    return LoggedHub(events.append).emit


def pytest_addoption(parser):
    parser.addoption("--seeds", type=int, default=40, help="how many random stories to try")
    parser.addoption("--hours", type=int, default=1, help="how long the soak plays music")


def pytest_generate_tests(metafunc):
    if "story_seed" in metafunc.fixturenames:
        metafunc.parametrize("story_seed", range(metafunc.config.getoption("seeds")))


@pytest.fixture
def no_recogniser(monkeypatch):
    """As after an upgrade with no network."""

    def missing():
        raise VoicedError("cannot download it")

    monkeypatch.setattr(loaded, "recogniser", missing)


@pytest.fixture
def radio(tmp_path):
    with Radio(tmp_path) as server:
        yield server
