import asyncio
import io
import json
import struct
from pathlib import Path

import numpy as np
import pytest
import soundfile

from tests.process import until
from tests.stage import ask, clip, find, perform, pitch, scene, sine
from voiced.audio.frames import RATE
from voiced.backends.wav import BadAudio, read_wav


def shell(script):
    return "backend.kind=command", f"backend.command={json.dumps(['sh', '-c', script])}"


def wav(samples, rate=RATE, subtype="PCM_16", kind="WAV"):
    soundfile.write(file := io.BytesIO(), samples, rate, subtype, format=kind)
    return file.getvalue()


def decode(data):
    async def main():
        stream = asyncio.StreamReader()

        async def trickle():
            for at in range(0, len(data), 777):
                stream.feed_data(data[at : at + 777])
                await asyncio.sleep(0)
            stream.feed_eof()

        feeding = asyncio.create_task(trickle())
        sounds = [sound async for sound in read_wav(stream)]
        await feeding
        return sounds

    return asyncio.run(main())


def test_the_program_gets_a_wav_and_its_waiting_shows_on_the_timeline():
    run = perform(scene(4, *ask()), *shell("sleep 0.5; cat"))
    (turn,) = run.named("turn")
    assert turn["outcome"] == "ok"
    assert turn["thinking_ms"] >= turn["command_ms"] > 450
    assert find(clip("lamp"), run.played)[1] > 0.9


def test_the_reply_plays_as_it_arrives(tmp_path):
    (tmp_path / "a.wav").write_bytes(wav(sine(300, 0.6)))
    script = f"head -c 9000 {tmp_path}/a.wav; sleep 1; tail -c +9001 {tmp_path}/a.wav"
    run = perform(scene(4, *ask()), *shell(script))
    first, last = run.sounding(since=2.5)
    assert last - first > 1


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo oops >&2; exit 3", "sh ended with status 3"),
        ("echo hello", "its output is not a WAV file"),
    ],
)
def test_a_failure_gives_the_error_tone_and_one_line(script, cause):
    run = perform(scene(4, *ask()), *shell(script))
    (line,) = [entry for entry in run.events if entry["level"] != "info"]
    assert (line["stage"], line["cause"], run.outcomes) == ("command", cause, ["error"])
    first, last = run.sounding(since=2.5)
    assert last - first == pytest.approx(0.3, abs=0.01)


def test_a_missing_program_is_named():
    run = perform(scene(4, *ask()), "backend.kind=command", 'backend.command=["/no/such"]')
    assert run.values("backend_failed", "cause") == [
        "cannot run /no/such: No such file or directory"
    ]


def test_a_timed_out_program_leaves_no_process(tmp_path):
    keep = f"echo $! >> {tmp_path}/pids"
    children = "".join(f"{how} sleep 99 & {keep}; " for how in ("", "timeout 99", "setsid"))
    script = f"trap '' TERM; {children} wait"
    run = perform(scene(4, *ask()), *shell(script), "backend.timeout=1")
    assert (run.outcomes, run.values("backend_failed", "stage")) == (["timeout"], ["command"])

    def is_dead(pid):
        stat = Path(f"/proc/{pid}/stat")
        return not stat.exists() or " Z " in stat.read_text()

    pids = (tmp_path / "pids").read_text().split()
    assert len(pids) == 3
    until(lambda: all(map(is_dead, pids)))


@pytest.mark.parametrize(
    ("rate", "channels", "subtype", "kind"),
    [
        (8000, 1, "PCM_U8", "WAV"),
        (44_100, 2, "PCM_24", "WAVEX"),
        (48_000, 6, "FLOAT", "WAV"),
        (8000, 1, "ULAW", "WAV"),
    ],
)
def test_any_format_keeps_its_pitch(rate, channels, subtype, kind):
    sounds = decode(wav(np.tile(sine(440, 1, rate=rate)[:, None], channels), rate, subtype, kind))
    samples = np.concatenate([sound.samples for sound in sounds])
    assert (len(samples), pitch(samples, sounds[0].rate)) == (rate, 440)


@pytest.mark.parametrize("claim", [0, 101, 0x7FFFF000, 0xFFFFFFFF])
def test_the_length_in_the_header_is_not_trusted(claim):
    data = wav(sine(440, 1))
    sounds = decode(data[:40] + struct.pack("<I", claim) + data[44:])
    assert np.concatenate([s.samples for s in sounds]) == pytest.approx(sine(440, 1), abs=1e-4)


def test_metadata_and_further_headers_are_not_played():
    sounds = decode(wav(sine(440, 1)) + b"LIST\4\0\0\0INFO" + wav(sine(440, 1, rate=8000), 8000))
    assert sum(sound.seconds for sound in sounds) == pytest.approx(2, abs=1e-9)


@pytest.mark.parametrize("cut", [3, 20, 30])
def test_a_header_that_is_cut_short_is_refused(cut):
    with pytest.raises(BadAudio):
        decode(wav(sine(440, 1))[:cut])
