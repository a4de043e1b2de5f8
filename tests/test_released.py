"""Each folder in released/ holds files as that release wrote them."""

import json
import shutil
import tomllib
from pathlib import Path

import msgspec
import pytest

from tests.stage import virtually
from voiced.backends.homeassistant.identity import load_identity
from voiced.daemon.preferences import Preferences
from voiced.hub import Hub
from voiced.settings import loading, profiles


@pytest.fixture(params=Path(__file__).with_name("released").iterdir(), ids=lambda path: path.name)
def stored(request, tmp_path):
    folder = shutil.copytree(request.param, tmp_path / "stored")
    profiles.SERVICE_FOLDER.mkdir(parents=True)
    shutil.copy(folder / "kitchen.toml", profiles.SERVICE_FOLDER)
    return folder


def holds(settings, table):
    whole = json.loads(msgspec.json.encode(settings))
    return all(
        v.items() <= whole[k].items() if type(v) is dict else v == whole[k]
        for k, v in table.items()
    )


def test_every_setting_keeps_its_value(stored):
    written = tomllib.loads((stored / "config.toml").read_text())
    assert holds(loading.load(stored / "config.toml"), written)


def test_a_profile_keeps_all_that_it_sets(stored):
    written = tomllib.loads((stored / "kitchen.toml").read_text())
    assert holds(loading.load(None, ["profile=kitchen"]), written["settings"])
    assert profiles.in_force("kitchen").measured == written["measured"]


@virtually
async def test_its_state_is_restored_and_can_still_be_read_by_it(stored):
    written, hub = json.loads((stored / "state.json").read_text()), Hub()
    preferences = Preferences(loading.load(stored / "config.toml"), stored, hub, lambda new: None)
    preferences.restore()
    assert (hub.status.muted, hub.status.volume, hub.status.words) == (True, 0.35, ("hey_jarvis",))
    await preferences.set_sensitivity("hey_jarvis", 0.7)
    assert written.items() <= json.loads((stored / "state.json").read_text()).items()


def test_the_satellite_keeps_its_key_and_name(stored):
    identity = load_identity(stored / "homeassistant.json", None)
    assert (identity.key, identity.node) == (bytes(range(32)), "voiced-ccddee")
