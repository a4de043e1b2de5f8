"""The daemon on Linux's USB sound driver and real hw: devices."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

from tests.process import Voiced, cpu_seconds, speech, until
from tests.stage import clip, find
from tests.usb_room import (
    AIR_RATE,
    ANKER_S330,
    JABRA_410,
    RATE,
    RESPEAKER,
    USB_SPEAKER,
    WEBCAM,
    Model,
    Stream,
    UsbRoom,
)

FULL_BUS = Path(__file__).parents[2] / "build/system/full_bus.so"
START = 60  # seconds; the first start reads its libraries from the host


@pytest.fixture
def room():
    with UsbRoom(echo=0.3) as room:
        yield room


@contextmanager
def held(device, program):
    """``arecord`` has its microphone, or ``aplay`` its speaker."""
    side, file = ("c", "/dev/null") if program == "arecord" else ("p", "/dev/zero")
    status = Path(f"/proc/asound/card{device.card}/pcm0{side}/sub0/status")
    with subprocess.Popen([program, "-q", "-fdat", f"-Dplughw:{device.card}", file]) as holder:
        try:
            until(lambda: "RUNNING" in status.read_text())
            yield holder
        finally:
            holder.kill()


def output_of(*args):
    return subprocess.run(["voiced", *args], stdout=subprocess.PIPE, text=True).stdout


def status():
    return json.loads(output_of("ctl", "status", "--json"))


def spins(voiced):
    """The thread of an unplugged stream takes all the time that it can get, until it is closed."""
    before = cpu_seconds(voiced.process.pid)
    time.sleep(2)
    return cpu_seconds(voiced.process.pid) - before > 1


@pytest.fixture
def jack():
    """A card that is not USB, as a Pi has, and that ALSA takes for its default."""
    subprocess.run(["modprobe", "snd-dummy"], check=True)
    yield
    subprocess.run(["modprobe", "-r", "snd-dummy"], check=True)


ODD = [
    Model("32 kHz beside 48", 1, 1, Stream((32_000,), 1), Stream((48_000,), 2)),
    Model("A rate of its own", 1, 2, Stream((37_800,), 1), Stream((48_000,), 2)),
    Model("Mu-law", 1, 4, Stream((16_000,), 1), Stream((48_000,), 2, width=1, mu_law=True)),
]


@pytest.mark.parametrize("model", [JABRA_410, ANKER_S330, RESPEAKER, *ODD], ids=lambda m: m.name)
def test_a_cycle(room, model):
    room.plug(model)
    with Voiced(os.environ) as voiced:
        assert model.name in voiced.expect("ready", START)["device"]
        start = room.say(speech("alexa", "lamp"))
        assert voiced.expect("turn")["outcome"] == "ok"
        left, right = room.heard(start + 1.5).T
        assert np.array_equal(left, right)
        assert find(clip("lamp"), soxr.resample(left, AIR_RATE, RATE))[1] > 0.85


def test_a_sound_keeps_its_pitch_and_both_ends(room, tmp_path):
    room.plug(JABRA_410)
    second = np.arange(AIR_RATE) / AIR_RATE
    soundfile.write(tmp_path / "tone.wav", 0.3 * np.cos(2 * np.pi * 1000 * second), AIR_RATE)
    with Voiced(os.environ) as voiced:
        voiced.expect("ready", START)
        output_of("ctl", "play", str(tmp_path / "tone.wav"))
    played = np.trim_zeros(room.heard()[:, 0])
    assert len(played) == AIR_RATE
    assert np.argmax(abs(np.fft.rfft(played))) == 1000


def test_it_follows_the_speakerphone_to_another_card_number(room):
    room.plug(WEBCAM)
    phone = room.plug(JABRA_410)
    with Voiced(os.environ) as voiced:
        assert "hw:1,0" in voiced.expect("ready", START)["device"]
        phone.unplug()
        assert voiced.expect("device_lost", 0.5)["cause"] == "unplugged"
        assert not spins(voiced)
        room.plug(USB_SPEAKER)
        room.plug(JABRA_410)
        assert "hw:2,0" in voiced.expect("device_ready")["device"]


def test_it_names_and_outwaits_a_holder(room):
    phone = room.plug(JABRA_410)
    with held(phone, "arecord") as holder, Voiced(os.environ) as voiced:
        assert "held by arecord" in voiced.expect("device_busy", START)["cause"]
        holder.kill()
        voiced.expect("ready")


def test_a_busy_speaker_does_not_hand_the_job_to_a_webcam(room):
    room.plug(WEBCAM)
    phone = room.plug(JABRA_410)
    with held(phone, "aplay") as holder, Voiced(os.environ) as voiced:
        assert re.search(
            "speaker of Jabra.*held by aplay", voiced.expect("device_busy", START)["cause"]
        )
        holder.kill()
        time.sleep(4)
        assert JABRA_410.name in output_of("ctl", "status").partition(";")[0]


def test_it_names_another_voiced_as_the_holder(room, monkeypatch, tmp_path):
    room.plug(JABRA_410)
    with Voiced(os.environ) as voiced:
        voiced.expect("ready", START)
        monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path / "another user"))
        assert "held by voiced" in output_of("doctor")


def test_it_notices_that_a_separate_speaker_is_unplugged(room, jack):
    room.plug(WEBCAM)
    speaker = room.plug(USB_SPEAKER)
    with Voiced(os.environ) as voiced:
        voiced.expect("ready", START)
        speaker.unplug()
        gone = time.monotonic()
        lost = voiced.expect("device_lost")
        assert time.monotonic() - gone < 0.5
        assert (lost["cause"], USB_SPEAKER.name in lost["device"]) == ("unplugged", True)
        voiced.expect("device_ready")
        assert not spins(voiced)
        assert "speaker: UACDemoV1.0: USB Audio is unplugged" in output_of("ctl", "status")
        room.plug(USB_SPEAKER)
        until(lambda: status()["problems"] == {})
        room.say(speech("alexa", "lamp"))
        assert voiced.expect("turn")["outcome"] == "ok"


def test_the_doctor_finds_a_separate_speaker_muted(room):
    room.plug(WEBCAM)
    speaker = room.plug(USB_SPEAKER)
    subprocess.run(["amixer", "-q", f"-c{speaker.card}", "sset", "PCM", "mute"], check=True)
    assert "PCM Playback is muted" in output_of("doctor")


def test_a_quick_replug_under_the_same_number_is_noticed(room):
    phone = room.plug(JABRA_410)
    with Voiced(os.environ) as voiced:
        voiced.expect("ready", START)
        phone.unplug()
        room.plug(JABRA_410)
        assert voiced.expect("device_lost")["cause"] == "unplugged"
        voiced.expect("device_ready")
        room.say(speech("alexa", "lamp"))
        assert voiced.expect("turn")["outcome"] == "ok"


def test_a_busy_speaker_sends_no_reply_to_the_jack(jack, room):
    with held(room.plug(JABRA_410), "aplay") as holder, Voiced(os.environ) as voiced:
        voiced.expect("device_busy", START)
        holder.kill()
        voiced.expect("ready")
        assert JABRA_410.name in status()["speaker"]


def test_devices_lists_the_card_that_the_daemon_holds_by_a_name_that_works(room):
    room.plug(JABRA_410)
    free = output_of("devices").splitlines()[1]
    with Voiced(os.environ) as voiced:
        name = voiced.expect("ready", START)["device"]
        listing = output_of("devices", f"--set=audio.device={name}").splitlines()
    assert listing[1].endswith(f"{name}  <- microphone and speaker")
    assert listing[1].split()[3:] == free.split()[3:]
    assert f"held by voiced (pid {voiced.process.pid})" in listing[2]


def on_a_full_bus(direction):
    return os.environ | {"LD_PRELOAD": str(FULL_BUS), "FULL_BUS": str(direction)}


def test_16_bits_are_tried_when_the_widest_format_does_not_start(room):
    wide = Stream((48_000,), 2, also_wide=True)
    room.plug(replace(ANKER_S330, microphone=wide, speaker=wide))
    with Voiced(on_a_full_bus(-1)) as voiced:
        voiced.expect("ready", START)
        start = room.say(speech("alexa", "lamp"))
        assert voiced.expect("turn")["outcome"] == "ok"
        played = soxr.resample(room.heard(start + 1.5)[:, 0], AIR_RATE, RATE)
        assert find(clip("lamp"), played)[1] > 0.85
        assert [text.endswith("16 bits") for text in status()["formats"].values()] == [True, True]


@pytest.mark.parametrize(
    ("direction", "side", "event"),
    [(0, "speaker", "speaker_failed"), (1, "microphone", "device_waiting")],
)
def test_a_stream_that_cannot_start_is_named_and_hangs_nothing(room, direction, side, event):
    room.plug(ANKER_S330)
    with Voiced(on_a_full_bus(direction)) as voiced:
        problem = voiced.expect(event, START)
        assert f"cannot start the {side} of {ANKER_S330.name}" in problem["cause"]
        assert "No space left" in problem["cause"]
        assert "dmesg" in problem["fix"]
        time.sleep(9)
        assert problem["cause"] in status()["summary"]
        assert len(voiced.named(event)) == 1


def test_a_user_outside_the_audio_group_is_told_so(room):
    room.plug(JABRA_410)
    as_nobody = "import os, voiced.cli as c; os.setuid(65534); c.main(['doctor'])"
    powerless = [
        "setpriv",
        "--securebits=+no_setuid_fixup",
        "--bounding-set=-all,+dac_read_search,+setuid",
    ]
    report = subprocess.run(
        [*powerless, sys.executable, "-c", as_nobody], stdout=subprocess.PIPE, text=True
    )
    assert "fix: run `sudo usermod -aG audio $USER`" in report.stdout


def test_the_buttons_and_the_light_work_through_a_replug(room):
    phone = room.plug(JABRA_410)
    with Voiced(os.environ) as voiced:
        voiced.expect("ready", START)
        time.sleep(1)
        phone.press("volume_down")
        phone.press("volume_down")
        voiced.expect("volume", volume=0.8)
        phone.press("call")
        voiced.expect("state", state="RECORDING")
        room.say(speech("question"))
        voiced.expect("state", state="PLAYBACK")
        phone.press("call")
        voiced.expect("turn", outcome="stopped", trigger="manual")
        phone.press("mute")
        voiced.expect("mute", muted=True)
        until(lambda: phone.mute_led)

        phone.unplug()
        phone = room.plug(JABRA_410)
        until(lambda: phone.mute_led)
        output_of("ctl", "unmute")
        until(lambda: not phone.mute_led)
        phone.press("volume_up")
        voiced.expect("volume", volume=0.9)


@pytest.mark.parametrize("delay", [0.02, 0.4])
def test_it_learns_the_speakers_delay_and_does_not_answer_itself(room, delay):
    room.echo, room.echo_delay = 1.0, delay
    room.plug(ANKER_S330)
    with Voiced(os.environ, "--set=wake.trigger=speech") as voiced:
        voiced.expect("ready", START)
        room.say(speech("lamp"))
        voiced.expect("turn")
        time.sleep(2)
        assert voiced.states.count("RECORDING") == 1
        assert status()["echo_delay"] == pytest.approx(delay, abs=0.07)
