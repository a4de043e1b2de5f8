from argparse import Namespace
from dataclasses import replace
from unittest.mock import AsyncMock

import pytest

from tests.stage import clip, in_virtual_time, perform, scene, settings
from voiced.audio.capture import Microphone
from voiced.audio.frames import decibels, rms
from voiced.audio.mixer import Mixer
from voiced.cli import calibrate
from voiced.cli.context import Context
from voiced.errors import VoicedError
from voiced.settings import profiles
from voiced.sim.acoustics import Acoustics
from voiced.sim.card import SimulatedCard
from voiced.tasks import now, running
from voiced.tools.calibration.choose import choose, figures
from voiced.tools.calibration.measure import Room, Survey

FORMAT_1 = """\
format = 1
device = "Jabra SPEAK 410 USB: Audio"
made = 2026-12-31 12:00:00+00:00

[measured]
noise_db = -62.0

[settings.audio]
gain_db = 6.0
echo_tail = 0.4

[settings.barge_in]
cancel_echo = true
level = 0.03
mode = "wake"
"""


def survey(noise, voice=1.0, gate=0.0, **room):
    async def main():
        talker = scene(11, (4.5, voice * clip("question")), (7, voice * clip("timer")), level=0)
        microphone, mixer = Microphone(print), Mixer(print)
        on_block = microphone.on_block
        microphone.on_block = lambda block, *rest: on_block(block * (rms(block) >= gate), *rest)
        card = SimulatedCard([scene(40, (0, talker), level=noise)], acoustics=Acoustics(**room))
        await card.open(microphone, mixer)
        async with running(card.run()):
            measured = await Survey(microphone, mixer, print).run()
        assert now() < 60
        return measured

    room = in_virtual_time(main())
    return figures(room), {key: value for key, value, _ in choose(room, own={})}


@pytest.mark.parametrize(
    ("noise", "voice", "room", "mode"),
    [
        (1e-4, 1, {"echo_db": -12, "echo_delay": 0.04, "reverb": 0.2}, "speech"),
        (4e-3, 0.3, {"echo_db": -3, "echo_delay": 0.15, "drift_ppm": 100}, "wake"),
        (1e-2, 0.1, {"echo_db": 8, "echo_delay": 0.38, "reverb": 0.7, "distortion": 0.5}, "off"),
    ],
)
def test_a_known_room_is_recovered(noise, voice, room, mode):
    measured, chosen = survey(noise, voice, **room)
    assert measured["noise_db"] == pytest.approx(decibels(noise), abs=1)
    assert measured["leak_db"] == pytest.approx(room["echo_db"], abs=3)
    assert measured["delay_ms"] == pytest.approx(1000 * room["echo_delay"], abs=10)
    assert measured["leak_cancelled_db"] < measured["leak_db"] - 10
    assert chosen["audio.echo_tail"] > room["echo_delay"] + 0.1
    assert chosen["barge_in.mode"] == mode
    settings(*(f"{key}={str(value).lower()}" for key, value in chosen.items()))


def test_a_speakerphone_that_cancels_its_echo_and_gates_its_noise():
    measured, chosen = survey(1e-3, gate=3e-3, echo_db=-50)
    assert "delay_ms" not in measured
    assert (chosen["barge_in.cancel_echo"], chosen["barge_in.mode"]) == (False, "speech")
    assert 0.02 < chosen["barge_in.level"] < 0.12


def test_with_nobody_speaking_it_stays_half_duplex():
    measured, chosen = survey(1e-3, voice=0, echo_db=-6)
    assert "speech_db" not in measured
    assert chosen["barge_in.mode"] == "off"


GOOD = Room(
    noise=1e-4, speech=0.02, leak=0.1, delay=0.4, tail=0, echo=0.003, residue=1e-4, fooled=False
)


@pytest.mark.parametrize(
    ("own", "key", "value"),
    [
        ({}, "barge_in.mode", "speech"),
        ({}, "audio.echo_tail", 0.5),
        ({}, "barge_in.level", pytest.approx(0.033, abs=0.001)),
        ({"audio": {"gain_db": 0}}, "barge_in.level", pytest.approx(0.0067, abs=0.001)),
        ({"barge_in": {"cancel_echo": False}}, "barge_in.mode", "wake"),
        (
            {"barge_in": {"cancel_echo": False}, "wake": {"trigger": "manual"}},
            "barge_in.mode",
            "level",
        ),
    ],
)
def test_the_choices_hold_with_the_owners_settings(own, key, value):
    assert {key: value for key, value, _ in choose(GOOD, own)}[key] == value


@pytest.fixture
def profile(tmp_path):
    (path := tmp_path / "config/voiced/profiles/kitchen.toml").parent.mkdir(parents=True)
    path.write_text(FORMAT_1)
    return path


def test_a_format_1_profile_applies_and_the_owners_settings_win(profile):
    in_force = settings("profile=kitchen", "audio.gain_db=0")
    assert (in_force.barge_in.mode, in_force.audio.echo_tail) == ("wake", 0.4)
    assert in_force.audio.gain_db == 0
    assert settings().barge_in.mode == "off"


def test_the_default_profile_needs_no_setting(profile):
    profiles.save("default", profiles.read(profile))
    assert settings().barge_in.level == 0.03


def test_a_calibration_that_hears_nobody_keeps_the_earlier_profile(profile, monkeypatch):
    monkeypatch.setattr(calibrate, "_measure", AsyncMock(return_value=("card", GOOD)))
    context = Context(Namespace(config=None, set=None, name="kitchen"))
    calibrate.run(context)
    monkeypatch.setattr(
        calibrate, "_measure", AsyncMock(return_value=("card", replace(GOOD, speech=None)))
    )
    with pytest.raises(VoicedError, match=r"kitchen\.toml is kept"):
        calibrate.run(context)
    assert settings("profile=kitchen").barge_in.mode == "speech"


def test_a_profile_from_another_device_is_pointed_out(profile):
    assert "Jabra" in perform(scene(1), "profile=kitchen").values("profile_mismatch", "cause")[0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 1", "format = 2", "has format 2"),
        ("level = 0.03", "level = 0", "kitchen.toml: barge_in.level"),
        ("[settings.audio]", "[settings.backend]", "cannot set backend"),
    ],
)
def test_a_bad_profile_is_named(profile, old, new, message):
    profile.write_text(FORMAT_1.replace(old, new))
    with pytest.raises(VoicedError, match=message):
        settings("profile=kitchen")


@pytest.mark.parametrize(
    ("name", "message"), [("attic", "no profile 'attic'"), ("../x", "letters")]
)
def test_a_bad_name_is_refused(name, message):
    with pytest.raises(VoicedError, match=message):
        settings(f"profile={name}")
