"""Surviving and being operated, on real PortAudio."""

import json
import signal
import socket
import stat
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import pytest
import soundfile

from tests.process import Voiced, cli, patched, speech, until
from tests.radio import encode
from tests.room import DEVICE, Room
from tests.stage import SPEECH, clip, find, pitch, sine

pytestmark = pytest.mark.slow

HANG = """
    import time
    sd._StreamBase.abort = lambda self: time.sleep(1000)
    import voiced.audio.portaudio
    voiced.audio.portaudio._CALL_DEADLINE = {}
"""


def test_it_waits_for_a_device_and_survives_a_replug_and_a_hang():
    with Room(plugged=False) as room, Voiced(room.env) as voiced:
        voiced.expect("device_waiting")
        assert "no sound device" in cli(room, "ctl", "wake").stderr
        room.replug()
        voiced.expect("device_ready")
        for fail, mend in [(room.unplug, room.replug), (room.freeze, lambda: room.freeze(False))]:
            fail()
            voiced.expect("device_lost")
            time.sleep(1.2)
            mend()
            voiced.expect("device_ready")
        room.say(speech("alexa", "lamp"))
        assert voiced.expect("turn")["outcome"] == "ok"
        assert [len(voiced.named(f"device_{n}")) for n in ("waiting", "lost")] == [1, 2]
        assert voiced.named("stray") == []


@pytest.mark.parametrize(("deadline", "status"), [(1, 1), (1000, 0)], ids=["exits", "sigterm"])
def test_a_portaudio_that_hangs(deadline, status):
    with Room() as room, Voiced(room.env, prefix=patched(HANG.format(deadline))) as voiced:
        voiced.expect("ready")
        room.unplug()
        voiced.expect("device_lost")
        if status == 0:
            voiced.process.send_signal(signal.SIGTERM)
        assert voiced.wait() == status
        assert ("PortAudio has hung" if status else "bye") in str(voiced.events[-1])


def test_a_start_that_hangs_names_the_device_and_the_direction():
    hang = HANG.format(2).replace("_StreamBase.abort", "RawInputStream.start")
    with Room() as room, Voiced(room.env, prefix=patched(hang)) as voiced:
        message = voiced.expect("error")["message"]
    assert f"starting the microphone of {DEVICE}: `sudo dmesg`" in message


def test_a_starved_process_loses_frames_and_carries_on():
    with Room() as room, Voiced(room.env) as voiced:
        voiced.expect("ready")
        voiced.process.send_signal(signal.SIGSTOP)
        time.sleep(3)
        voiced.process.send_signal(signal.SIGCONT)
        time.sleep(1)
        room.say(speech("alexa", "lamp"))
        wake, utterance = voiced.expect("wake"), voiced.expect("utterance")
        assert voiced.named("frames_lost") or voiced.named("device_lost")
        assert wake["t"] - utterance["start"] < 1, "it lags"


def test_ctl_works_beside_clients_that_stall_or_send_rubbish(tmp_path):
    path = tmp_path / "voiced/control.sock"
    with Room() as room, ExitStack() as stack:
        with Voiced(room.env) as voiced:
            voiced.expect("ready")
            assert stat.S_IMODE(path.stat().st_mode) == 0o660
            half_a_sound = b'{"command":"play","samples":9999}\nab'
            for rubbish in [b"", b"\xff\n", b"[]\n", b"x" * 200_000, half_a_sound]:
                rude = stack.enter_context(socket.socket(socket.AF_UNIX))
                rude.connect(str(path))
                with suppress(ConnectionError):
                    rude.sendall(rubbish)
            command = ["voiced", "ctl", "events"]
            events = stack.enter_context(
                subprocess.Popen(command, env=room.env, stdout=subprocess.PIPE)
            )
            assert cli(room, "ctl", "play", SPEECH / "lamp.flac").returncode == 0
            assert find(clip("lamp"), room.heard() / 32768)[1] > 0.95
            cli(room, "ctl", "wake")
            cli(room, "ctl", "stop")
            cli(room, "ctl", "mute")
            status = json.loads(cli(room, "ctl", "status", "--json").stdout)
            assert (status["muted"], status["last_turn"]["outcome"]) == (True, "stopped")
            assert voiced.named("stray") == []
        assert "BEEPING" in [json.loads(line).get("state") for line in events.stdout]
        assert "not running" in cli(room, "ctl", "status").stderr

        with Voiced(room.env) as voiced:
            voiced.expect("ready")
            assert cli(room, "ctl", "status").stdout.startswith("Muted")


def test_doctor_hears_its_tone_and_reports_bad_settings():
    with Room(echo=0.5) as room:
        result = cli(room, "doctor", "--set", "wake.wrods=1")
    assert [line[6:15].strip() for line in result.stdout.splitlines() if line[:2] == "ok"] == [
        "models", "music", "volume", "device", "formats", "levels", "tone", "detector", "look",
        "typed", "local stt", "endings", "back end",
    ]  # fmt: skip
    assert "FAIL  settings" in result.stdout
    assert result.returncode == 1


def test_doctor_gives_a_fix_for_zeros_and_for_no_device():
    with Room() as room:
        assert "only zeros\n                fix: press its mute" in cli(room, "doctor").stdout
        room.unplug()
        assert "fix: plug in a USB speakerphone" in cli(room, "doctor").stdout


def test_volume_is_shown_set_and_stepped():
    with Room() as room, Voiced(room.env) as voiced:
        voiced.expect("ready")
        steps = [[], ["50"], ["+10"], ["-25"], [], ["+90"], ["20%"], ["-30"]]
        shown = [cli(room, "ctl", "volume", *step).stdout.strip() for step in steps]
    assert shown == ["100%", "50%", "60%", "35%", "35%", "100%", "20%", "0%"]


def test_ctl_play_takes_what_only_ffmpeg_reads_up_to_the_limit(tmp_path):
    short = encode(sine(500, 1), tmp_path / "short.m4a")
    long = encode(np.zeros(302 * 8000), tmp_path / "long.mka", "-c:a", "flac", rate=8000)
    with Room() as room, Voiced(room.env) as voiced:
        voiced.expect("ready")
        assert "the limit is 300" in cli(room, "ctl", "play", long).stderr
        assert cli(room, "ctl", "play", short).returncode == 0
        assert pitch(room.heard()) == pytest.approx(500, abs=5)


def test_long_sounds_wait_only_within_a_budget_and_go_with_their_callers(tmp_path):
    soundfile.write(long := tmp_path / "long.wav", np.full(300 * 48_000, 99, np.int16), 48_000)
    with Room() as room, Voiced(room.env) as voiced, ExitStack() as stack:
        voiced.expect("ready")
        command, callers = ["voiced", "ctl", "play", long], []
        for _ in range(3):
            caller = subprocess.Popen(command, env=room.env, stderr=subprocess.PIPE, text=True)
            callers.append(stack.enter_context(caller))
            stack.callback(caller.kill)
        (refused,) = until(lambda: [caller for caller in callers if caller.poll()])
        assert "MB of sound" in refused.stderr.read()
        voiced.expect("state", state="PLAYBACK")
        stack.close()
        assert voiced.expect("turn")["outcome"] == "stopped"
        assert cli(room, "ctl", "play", SPEECH / "lamp.flac").returncode == 0


@pytest.mark.parametrize("method", ["capture.Microphone.on_block", "mixer.Mixer.fill"])
def test_a_bug_in_a_callback_is_not_taken_for_an_unplug(method):
    broken = patched(f"""
        import time, voiced.audio.real_card
        def late(*args, works=voiced.audio.{method}, began=time.monotonic()):
            return works(*args) if time.monotonic() < began + 4 else 1 / 0
        voiced.audio.{method} = late
    """)
    with Room() as room, Voiced(room.env, prefix=broken) as voiced:
        voiced.expect("ready")
        cli(room, "ctl", "play", SPEECH / "story.flac")
        assert "ZeroDivisionError" in voiced.expect("crashed")["traceback"]
        assert (voiced.wait(), voiced.named("device_lost")) == (1, [])


def test_ctl_plays_a_file_or_a_station_and_says_why_not(tmp_path, radio):
    def music(*args):
        result = cli(room, "ctl", *args)
        status = json.loads(cli(room, "ctl", "status", "--json").stdout)
        return result.stderr.strip() or tuple(status["music"].values())

    path = encode(sine(500, 20), tmp_path / "a song.m4a")
    station = f'--set=music.stations."Jazz FM"={radio.url}/b.mp3'
    encode(sine(700, 20), tmp_path / "b.mp3")
    with Room() as room, Voiced(room.env, station) as voiced:
        voiced.expect("ready")
        assert music("pause") == "error: there is no music"
        assert music("music", path) == ("playing", "a song.m4a")
        until(lambda: abs(pitch(room.heard(room.now() - 0.1)) - 500) < 20)
        assert "HTTP 404" in music("music", f"{radio.url}/gone")
        assert "No such file" in music("music", tmp_path / "gone.mp3")
        assert "is not a file" in music("music", tmp_path)
        assert "(Jazz FM)" in music("music", "rock")
        assert "only http and https" in music("music", f"file://{path}")
        assert music("pause") == ("paused", "a song.m4a")
        assert music("resume") == ("playing", "a song.m4a")
        assert music("music", "jazz", "fm") == ("playing", "Jazz FM")
        assert music("stop") == ("idle", None)
        assert (
            Path(f"/proc/{voiced.process.pid}/task/{voiced.process.pid}/children").read_text() == ""
        )


def test_the_led_example_shows_mute_and_outlives_a_restart(tmp_path):
    (tmp_path / "gpiozero.py").write_text(
        "class LED:\n def __init__(self, pin): pass\n"
        " def __getattr__(self, name): return lambda *given: print(name, *given, flush=True)"
    )
    with Room() as room, (shown := tmp_path / "shown").open("w") as out:
        command = [sys.executable, Path(__file__).parents[2] / "examples/led.py"]
        with subprocess.Popen(command, env=room.env | {"PYTHONPATH": tmp_path}, stdout=out) as led:
            try:
                for action, before, after in ("mute", "off", "1.9"), ("unmute", "1.9", "off"):
                    with Voiced(room.env) as voiced:
                        voiced.expect("ready")
                        until(lambda last=before: shown.read_text().endswith(f"{last}\n"))
                        cli(room, "ctl", action)
                        until(lambda last=after: shown.read_text().endswith(f"{last}\n"))
                    until(lambda: shown.read_text().endswith("off\n"))
                assert led.poll() is None
            finally:
                led.kill()
