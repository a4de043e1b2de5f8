"""The daemon as a process, on real sounddevice, PortAudio and ALSA."""

import os
import pty
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
import soundfile

from tests.process import Voiced, cli, patched, speech
from tests.radio import band, encode
from tests.room import DEVICE, Room
from tests.stage import clip, find


def edit_alsa(room, edit):
    path = Path(room.env["ALSA_CONFIG_PATH"])
    path.write_text(edit(path.read_text()))


@pytest.mark.alone
def test_three_cycles_back_to_back_with_echo():
    with Room(echo=1.0) as room, Voiced(room.env, "--foreground") as voiced:
        assert voiced.expect("ready")["device"] == DEVICE
        for _ in range(3):
            start = room.say(speech("alexa", "lamp"))
            assert voiced.expect("turn")["outcome"] == "ok"
            assert find(clip("lamp"), room.heard(start + 1.5) / 32768)[1] > 0.85
        assert len(voiced.named("wake")) == 3
        assert [entry for entry in voiced.events if entry.get("level") != "info"] == []


@pytest.mark.slow
@pytest.mark.alone
def test_a_typed_word_is_taught_by_voice_and_runs_a_cycle():
    word = 'wake.words=["hey savant"]'
    with Room(echo=0.3) as room, Voiced(room.env, "--set", word) as voiced:
        voiced.expect("ready")
        command = ["voiced", "learn", "hey savant"]
        with subprocess.Popen(command, env=room.env, stdout=subprocess.PIPE, text=True) as learn:
            for line in learn.stdout:
                if 'say "hey savant"' in line:
                    room.say(speech("kitchen"))
                elif "Heard in" in line:
                    report = line
        assert report.startswith("Heard in 0 of 3 before. Now in 3 of 3")
        voiced.expect("device_ready")
        room.say(speech("kitchen", "lamp"))
        assert voiced.expect("wake")["word"] == "hey savant"
        assert voiced.expect("turn")["outcome"] == "ok"


@pytest.mark.parametrize(
    ("state", "number"),
    [("IDLE", signal.SIGINT), ("BEEPING", signal.SIGTERM), ("PLAYBACK", signal.SIGINT)],
)
def test_a_signal_ends_it_cleanly(state, number):
    with Room() as room, Voiced(room.env, "--foreground") as voiced:
        voiced.expect("ready")
        if state != "IDLE":
            room.say(speech("alexa", "lamp") if state == "PLAYBACK" else speech("alexa"))
        voiced.expect("state", state=state)
        voiced.process.send_signal(number)
        assert voiced.wait() == 0
        assert voiced.events[-1]["event"] == "bye"
        assert voiced.named("stray") == []


@pytest.mark.parametrize(("rate", "channels", "channel"), [(48_000, 6, 4), (44_100, 2, 0)])
def test_a_device_with_one_fixed_format(rate, channels, channel):
    """The voice is on one channel, and its inverse on another: an average would be silent."""
    # The room can neither refuse a format nor fill six channels, so sounddevice is made to.
    fussy = patched(f"""
        import numpy as np
        def init(self, init=sd._StreamBase.__init__, **options):
            if options["samplerate"] != {rate}:
                raise sd.PortAudioError("Invalid sample rate")
            if options["kind"] == "input":
                if options["channels"] != {channels}:
                    raise sd.PortAudioError("Invalid number of channels")
                gains, deliver = np.zeros({channels}, "f"), options["callback"]
                gains[{channel}], gains[{channel + 1}] = 1, -1
                spread = lambda mono: np.outer(np.frombuffer(mono, "f"), gains).data
                options.update(channels=1, callback=lambda data, *a: deliver(spread(data), *a))
            init(self, **options)
        sd._StreamBase.__init__ = init
        def query(*args, query=sd.query_devices):
            found = query(*args)
            return found if args else [d | dict(max_input_channels={channels}) for d in found]
        sd.query_devices = query
    """)
    with Room() as room, Voiced(room.env, f"--set=audio.channel={channel}", prefix=fussy) as voiced:
        voiced.expect("ready")
        start = room.say(speech("alexa", "lamp"))
        assert voiced.expect("turn")["outcome"] == "ok"
        assert find(clip("lamp"), room.heard(start + 1.5) / 32768)[1] > 0.85


def test_the_foreground_falls_back_on_the_default_device_and_says_so():
    with Room() as room:
        edit_alsa(room, lambda text: text.replace(DEVICE, "onboard"))
        with Voiced(room.env, "--foreground") as voiced:
            voiced.expect("default_device")
            assert voiced.expect("ready")["device"] == "default"


def test_the_foreground_lists_what_it_found_and_exits():
    with Room() as room, Voiced(room.env, "--foreground", "--set=audio.device=jabra") as voiced:
        assert voiced.wait() == 1
        assert re.search(f"jabra.*Found: {DEVICE}", voiced.expect("error")["message"])


def test_it_listens_without_a_speaker():
    with Room() as room, Voiced(room.env, "--set=audio.output_device=gone") as voiced:
        voiced.expect("ready")
        for _ in range(2):
            room.say(speech("alexa", "lamp"))
            assert voiced.expect("turn")["outcome"] == "speaker_failed"
            time.sleep(0.5)


def test_devices_marks_the_choice():
    with Room() as room:
        listing = subprocess.check_output(["voiced", "devices"], env=room.env, text=True)
    assert f"{DEVICE}  <- microphone and speaker" in listing


def test_a_terminal_gets_a_live_meter_and_ctrl_c():
    ours, theirs = pty.openpty()
    with Room() as room:
        command, env = ["setsid", "--ctty", "voiced", "--foreground"], room.env | {"TERM": "xterm"}
        with subprocess.Popen(command, env=env, stdin=theirs, stderr=theirs) as process:
            screen = b""
            while screen.count(b"dB") < 3:
                screen += os.read(ours, 1000)
            os.write(ours, b"\x03")
            assert process.wait(10) == 0
    os.close(ours), os.close(theirs)
    assert b"Say 'alexa', then a request." in screen
    assert re.search(rb"\r\x1b\[KIDLE +\[[#.]+\] +-\d+ dB  wake 0\.00", screen)


@pytest.mark.slow
@pytest.mark.alone
def test_a_reply_is_interrupted_with_echo_on(tmp_path):
    soundfile.write(story := tmp_path / "story.wav", clip("story"), 16_000)
    reply = f'backend.command=["cat", "{story}"]'
    settings = ["barge_in.mode=wake", "backend.kind=command", reply]
    with Room(echo=1.0) as room, Voiced(room.env, *(f"--set={s}" for s in settings)) as voiced:
        voiced.expect("ready")
        room.say(speech("alexa", "lamp"))
        voiced.expect("state", state="PLAYBACK")
        time.sleep(3)
        start = room.say(speech("alexa", "question"))
        assert voiced.expect("turn")["outcome"] == "interrupted"
        assert voiced.expect("utterance")["reason"] == "silence"
        voiced.expect("state", state="PLAYBACK")
        assert voiced.values("barge_in", "mode") == ["wake"]
        while_asking = room.heard(start + 2)[:8000]
        assert (len(while_asking), while_asking.any()) == (8000, False)


@pytest.mark.slow
@pytest.mark.alone
def test_turns_go_on_over_music_with_no_underflow_and_a_stalled_stream_delays_none(radio):
    encode(band(40) / 2, radio.folder / "a.mp3")
    with Room(echo=1.0) as room, Voiced(room.env) as voiced:
        voiced.expect("ready")
        assert cli(room, "ctl", "music", f"{radio.url}/a.mp3").returncode == 0
        (radio.folder / "b.mp3").write_bytes(b"ID3\0")
        radio.faults = ["stall"]
        with subprocess.Popen(
            ["voiced", "ctl", "music", f"{radio.url}/b.mp3"], env=room.env
        ) as ctl:
            time.sleep(2)
            for _ in range(2):
                room.say(speech("alexa", "lamp"))
                assert voiced.expect("turn")["outcome"] == "ok"
            ctl.kill()
        room.say(speech("stop"))
        voiced.expect("music", state="idle")
        assert [entry for entry in voiced.events if entry.get("level") != "info"] == []
