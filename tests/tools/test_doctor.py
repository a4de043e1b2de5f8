import asyncio
from contextlib import aclosing

from tests.kitchen import LOCAL
from tests.stage import settings
from voiced.audio import amixer
from voiced.service import client
from voiced.tools.doctor import software, speed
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
