import asyncio
import sys
import time

import numpy as np
import pytest
import soxr

from tests.kitchen import CANNOT_HELP, Kitchen, local_pipeline
from tests.stage import clip, noise, virtually
from voiced.audio.frames import FRAME, RATE, Sound
from voiced.backends.pipeline import local
from voiced.backends.protocol import Request, Transcript
from voiced.errors import VoicedError
from voiced.hearing import dictation
from voiced.hearing.dictation import dictate
from voiced.models import piper, store, voices
from voiced.models.loaded import recogniser


@pytest.fixture(scope="module")
def voice():
    return piper.Voice(None, "en")


@virtually
async def test_a_request_is_heard_and_answered_aloud():
    kitchen = Kitchen(local_pipeline())
    assert await kitchen.hear(clip("timer")) == "Timer set for 3 seconds."
    sounds = [event for event in kitchen.events if isinstance(event, Sound)]
    speech = soxr.resample(np.concatenate([s.samples for s in sounds]), sounds[0].rate, RATE)
    assert "seconds" in dictate(recogniser(), speech)
    assert await kitchen.hear(clip("question")) == CANNOT_HELP
    assert Transcript("What is the capital of France?", True) in kitchen.events
    assert await kitchen.hear(noise(2, 0.05)) == ""


@virtually
async def test_a_doubtful_word_is_taken_for_the_one_that_a_skill_expects():
    kitchen = Kitchen(local_pipeline())
    kitchen.timers.start(600, "pasta")
    assert "pasta timer" not in dictate(recogniser(), clip("pasta"))
    assert await kitchen.hear(clip("pasta")) == "The pasta timer has 10 minutes left."


def test_a_long_request_is_written_down_whole():
    speech = np.concatenate([np.pad(clip("story"), 8000)] * 4 + [clip("question")])
    text = dictate(recogniser(), speech)
    assert (text.count("cloudy"), text[-7:]) == (4, "France?")


@pytest.mark.parametrize(("goes_on", "readings"), [(False, 1), (True, 2)])
@virtually
async def test_a_pause_starts_the_work_and_what_follows_is_not_lost(goes_on, readings, monkeypatch):
    lengths, request, backend = [], Request(), local_pipeline()
    monkeypatch.setattr(local, "dictate", lambda _, audio, __: lengths.append(len(audio)) or "x")
    heard = asyncio.create_task(backend.transcribe(request))
    for is_pause in [False, False, True, True, True, not goes_on]:
        request.add(np.zeros(FRAME, "f"), is_pause)
        await asyncio.sleep(0.08)
    request.end()
    await heard
    assert lengths == [4 * FRAME, 6 * FRAME][:readings]


def frames(count):
    return np.random.default_rng(0).normal(size=(1, 192, count)).astype("f")


def test_speech_in_stretches_is_the_same_as_in_one(voice):
    whole = voice._vocode(frames(200), (), 0, 200)
    assert np.concatenate(list(voice._without_gaps(frames(200)))) == pytest.approx(whole, abs=1e-3)


@pytest.mark.parametrize("slowness", [0.1, 0.6, 1.5])
def test_a_slow_machine_begins_later_and_leaves_no_gap(voice, slowness, monkeypatch):
    clock = [0.0]

    def vocode(frames, speaker, skip, count):
        clock[0] += slowness * frames.shape[-1] * 256 / voice.rate
        return np.zeros(count * 256)

    monkeypatch.setattr(voice, "_vocode", vocode)
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    times, lengths = np.transpose([(clock[0], len(p)) for p in voice._without_gaps(frames(600))])
    assert (times <= times[0] + (lengths.cumsum() - lengths) / voice.rate).all()
    assert times[0] < 0.1 or slowness > 0.1


@pytest.mark.parametrize(
    ("assignments", "message"),
    [
        (["pipeline.voice=en_US-ljspeach-medium"], "no voice .* nearest are en_US-ljspeech-medium"),
        (["pipeline.voice=../../x"], "Piper has no voice"),
        (["pipeline.language=de"], "only English"),
        (["pipeline.language=de", "pipeline.stt=tcp://a:1"], "needs a pipeline.voice: .* de_DE-"),
    ],
)
def test_what_cannot_work_is_refused_at_the_start(assignments, message):
    with pytest.raises(VoicedError, match=message):
        local_pipeline(*assignments)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "piper", None)
    with pytest.raises(VoicedError, match=r"needs Piper: .*\[local\]"):
        local_pipeline()


def test_a_voice_that_is_not_the_one_listed_is_not_kept(voice, tmp_path, monkeypatch):
    (folder := tmp_path / "carried").mkdir()
    (folder / "voices.json").write_bytes(store.find("voices.json").read_bytes())
    (folder / f"{voices.DEFAULT}.onnx").write_bytes(b"other weights")
    monkeypatch.setattr(store, "folders", lambda: [tmp_path / "models"])
    with pytest.raises(VoicedError, match="wrong MD5"):
        voices.install(voices.DEFAULT, folder)
    assert [path.name for path in (tmp_path / "models").iterdir()] == ["voices.json"]


@pytest.mark.parametrize(
    "heard", ["I'm late, set a timer for two seconds.", "Set a timer for on forty seconds."]
)
def test_a_number_or_a_request_that_is_understood_is_never_changed(heard, monkeypatch):
    monkeypatch.setattr(dictation, "_text", lambda steps: heard)
    expected = local_pipeline()._skills._language.phrases([], but={"Detail"})
    assert dictate(recogniser(), clip("timer"), expected) == heard
