import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.radio import Radio
from tests.stage import LoggedHub
from voiced.errors import VoicedError
from voiced.models import learnt, loaded, runtime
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


@pytest.fixture(scope="session", autouse=True)
def models_opened_once():
    """A model keeps no state, and opening them would take most of a short test's time."""
    onnxruntime = runtime.onnxruntime
    opened, real = {}, onnxruntime.InferenceSession

    def session(path, *given, **named):
        if not (isinstance(path, Path) and path.is_relative_to(sys.prefix)):
            return real(path, *given, **named)
        return opened.get(path) or opened.setdefault(path, real(path, *given, **named))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            runtime,
            "onnxruntime",
            SimpleNamespace(**vars(onnxruntime) | {"InferenceSession": session}),
        )
        yield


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
