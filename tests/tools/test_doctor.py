import asyncio
from contextlib import aclosing

import pytest

from tests.kitchen import LOCAL
from tests.stage import settings
from voiced.audio import amixer
from voiced.files import state_folder
from voiced.models import store
from voiced.service import client
from voiced.tools.doctor import software, speed
from voiced.tools.doctor.finding import Finding
from voiced.tools.doctor.sound import check_mixer, check_sound

AMIXER = """\
Simple mixer control 'PCM',0
  Capabilities: pvolume pswitch pswitch-joined
  Playback channels: Front Left - Front Right
  Limits: Playback 0 - 11
  Mono:
  Front Left: Playback 1 [9%] [-36.00dB] [on]
  Front Right: Playback 1 [9%] [-36.00dB] [on]
Simple mixer control 'Mic',0
  Capabilities: pvolume cvolume pswitch cswitch
  Limits: Playback 0 - 31 Capture 0 - 7
  Mono: Playback 0 [0%] [-23.00dB] [off] Capture 7 [100%] [9.00dB] [off]
Simple mixer control 'Auto Gain Control',0
  Capabilities: pswitch pswitch-joined
  Mono: Playback [off]
"""


HAT = """\
Simple mixer control 'Headphone',0
  Front Left: Playback 0 [0%] [-99999.99dB]
Simple mixer control 'Speaker',0
  Front Left: Playback 121 [79%] [0.00dB]
Simple mixer control 'Sidetone',0
  Mono: Playback 0 [0%] [-23.00dB] [off]
Simple mixer control 'Left Output Mixer LINPUT3',0
  Mono: Playback [off]
Simple mixer control 'Anker PowerConf S330',0
  Mono: Playback 9 [60%] [on]
"""


@pytest.fixture(autouse=True)
def no_service(monkeypatch, tmp_path):
    monkeypatch.setattr(software, "UNIT", tmp_path / "voiced.service")


def test_muted_and_low_mixer_controls_get_a_fix(monkeypatch):
    monkeypatch.setattr(amixer, "listing", lambda card: AMIXER)
    (low,), (muted,) = (
        check_mixer("Jabra: Audio (hw:2,0)", way) for way in ("Playback", "Capture")
    )
    assert (low.verdict, low.text) == ("FAIL", "PCM Playback is low, at 9%")
    assert (muted.verdict, muted.text) == ("FAIL", "Mic Capture is muted")
    assert muted.fix.startswith("amixer -M -c 2 sset 'Mic' 80% cap")


def test_controls_that_are_meant_to_be_off_are_no_failure(monkeypatch):
    monkeypatch.setattr(amixer, "listing", lambda card: HAT)
    findings = check_mixer("Anker PowerConf S330: USB Audio (hw:2,0)", "Playback")
    assert [(finding.verdict, finding.text) for finding in findings] == [
        ("ok", "Speaker Playback is at 79%"),
        ("ok", "Anker PowerConf S330 Playback is at 60%"),
    ]


def test_a_microphone_that_the_daemon_found_stuck_fails(monkeypatch):
    status = {"summary": "Deaf", "capturing": True, "muted": False, "counters": {"frames_lost": 0}}
    status["problems"] = {"microphone": "it is stuck at one value"}
    monkeypatch.setattr(client, "ask", lambda command: status)

    async def second_finding():
        async with aclosing(check_sound(settings())) as findings:
            await anext(findings)
            return await anext(findings)

    deaf = asyncio.run(second_finding())
    assert (deaf.verdict, deaf.text) == ("FAIL", "the microphone is deaf: it is stuck at one value")


def test_each_part_that_is_too_slow_is_named_with_what_to_turn_off(monkeypatch):
    monkeypatch.setattr(speed.timeit, "repeat", lambda *given, **named: [1.2])
    slow = {f.subject: f.fix for f in speed.check_speed(settings(*LOCAL)) if f.verdict == "note"}
    assert list(slow) == ["look", "typed", "local stt", "endings", "local tts"]
    assert "stop_words = []" in slow["typed"]


def test_it_says_how_to_make_replies_interruptible():
    assert "voiced calibrate" in software.check_barge_in(settings()).fix
    assert software.check_barge_in(settings("barge_in.mode=wake")).verdict == "ok"


@pytest.mark.parametrize(("volume", "verdict"), [(0, "FAIL"), (0.05, "FAIL"), (0.4, "ok")])
@pytest.mark.parametrize("is_running", [True, False])
def test_it_notices_that_voiced_itself_is_turned_down(monkeypatch, is_running, volume, verdict):
    if is_running:
        monkeypatch.setattr(client, "ask", lambda command: {"volume": volume})
    else:
        state_folder().mkdir(parents=True, exist_ok=True)
        (state_folder() / "state.json").write_text(f'{{"format": 1, "volume": {volume}}}')
    finding = software.check_volume()
    assert (finding.verdict, "ctl volume" in (finding.fix or "")) == (verdict, verdict != "ok")


def test_a_station_whose_file_is_missing_fails(tmp_path):
    (tmp_path / "here.ogg").touch()
    places = {
        "here": tmp_path / "here.ogg",
        "gone": tmp_path / "gone.ogg",
        "web": "http://a.example",
    }
    chosen = settings(*(f"music.stations.{name}={place}" for name, place in places.items()))
    (failure,) = (f for f in software.check_sounds(chosen) if f.verdict == "FAIL")
    assert "'gone'" in failure.text


@pytest.mark.parametrize(("is_deployed", "verdict"), [(False, "ok"), (True, "FAIL")])
def test_a_missing_model_is_fetched_unless_the_service_needs_it(monkeypatch, is_deployed, verdict):
    missing, find = [store.manifest()["silero_vad"].filename], store.find
    monkeypatch.setattr(store, "find", lambda name: None if name in missing else find(name))
    monkeypatch.setattr(store, "_fetch", lambda source: missing.clear())
    if is_deployed:
        software.UNIT.touch()
    assert software.check_models(settings()).verdict == verdict


def test_it_does_not_take_this_users_volume_for_that_of_a_stopped_service():
    software.UNIT.touch()
    assert software.check_volume().verdict == "note"


def test_a_finding_is_wrapped_under_its_own_text():
    lines = Finding("FAIL", "mixer", "word " * 30, "step " * 30).wrapped(80).splitlines()
    assert max(map(len, lines)) <= 80
    assert [line[:20] for line in lines[::3]] == ["FAIL  mixer     word", " " * 16 + "fix:"]
