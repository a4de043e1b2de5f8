import numpy as np
import pytest
import soundfile

from tests.radio import encode
from tests.stage import (
    Scripted,
    ask,
    clip,
    find,
    noise,
    perform,
    pitch,
    scene,
    settings,
    sine,
    timed,
)
from voiced.audio.frames import RATE, decibels, rms
from voiced.audio.sounds import Sounds
from voiced.backends.protocol import BackendError
from voiced.errors import VoicedError

OWN = {
    "chime": (sine(660, 2) + sine(990, 2)) * np.geomspace(1, 0.05, 2 * RATE, dtype=np.float32),
    "word": clip("yes"),
    "sentence": clip("story")[: 2 * RATE],
    "whoosh": noise(0.5, 0.1),
}


@pytest.fixture
def own(tmp_path):
    def assignment(name, samples):
        soundfile.write(path := tmp_path / f"{name}.flac", samples, RATE)
        return f"sounds.{name}={path}"

    return assignment


@pytest.mark.parametrize("mode", ["off", "wake"])
@pytest.mark.parametrize("kind", OWN)
def test_a_wake_sound_stays_out_of_the_request_and_speech_over_it_stays_in(own, kind, mode):
    backend, chosen = Scripted(), (own("wake", OWN[kind]), f"barge_in.mode={mode}")
    audio = scene(17, (1, "alexa"), (2.1, "question"), (9, "alexa"))
    run = perform(audio, *chosen, backend=backend, echo_db=0, echo_delay=0.15, drift_ppm=100)
    assert run.outcomes == ["empty", "no_speech"]
    assert find(OWN[kind], run.played)[1] > 0.5
    assert find(clip("question"), np.pad(backend.requests[0], RATE))[1] > 0.95


@pytest.mark.parametrize("kind", OWN)
def test_a_request_after_a_wake_sound_holds_none_of_it(own, kind):
    backend = Scripted()
    perform(scene(8, (1, "alexa"), (5, "lamp")), own("wake", OWN[kind]), backend=backend, echo_db=0)
    assert decibels(rms(backend.requests[0][4000:][: len(OWN[kind])]) / rms(OWN[kind])) < -25


def test_none_is_silence():
    nothing = [f"sounds.{name}=none" for name in ("wake", "thinking", "error", "mute", "alarm")]
    actions = [(8, lambda d: d.mute(True)), (9, lambda d: d.mute(False)), (10, lambda d: d.ring())]
    backend, beside = Scripted(3, BackendError("x", "y")), timed(*actions, (12, lambda d: d.stop()))
    run = perform(scene(13, *ask()), *nothing, backend=backend, beside=beside)
    assert (run.outcomes, run.sounding()) == (["error", "stopped"], None)


@pytest.mark.parametrize("wait", [1.8, 3])
def test_a_long_wait_gets_a_soft_sound(wait):
    run = perform(scene(8, *ask()), backend=Scripted(wait))
    (began,) = run.entered("THINKING")
    if wait < 2:
        assert run.sounding(since=began) is None
    else:
        assert run.sounding(since=began)[0] == pytest.approx(began + 2.08, abs=0.03)
        assert abs(run.played[round(began * RATE) :]).max() < 0.1


def test_the_reply_cuts_a_thinking_sound_off(own):
    backend = Scripted(3, sine(300, 0.5))
    run = perform(scene(9, *ask()), own("thinking", sine(900, 20)), backend=backend)
    assert run.sounding()[1] == pytest.approx(run.entered("PLAYBACK")[0] + 0.57, abs=0.03)


@pytest.mark.parametrize(("is_own", "word"), [(False, "alexa"), (True, "alexa"), (True, "stop")])
def test_words_are_heard_over_the_thinking_sound(own, is_own, word):
    chosen = [own("thinking", noise(20, 0.03))] * is_own
    audio = scene(10, *ask(), (7 if is_own else 5.1, word))
    run = perform(audio, *chosen, backend=Scripted(9), echo_db=-6)
    assert run.outcomes[0] == {"alexa": "interrupted", "stop": "stopped"}[word]


def test_mute_falls_and_unmute_rises_and_the_wake_word_may_follow_at_once():
    beside = timed((1, lambda d: d.mute(True)), (2, lambda d: d.mute(False)))
    run = perform(scene(6, *ask(2.1)), beside=beside, echo_db=-6)
    notes = [pitch(run.played[round(at * RATE) :][:1000]) for at in (1.07, 1.14, 2.07, 2.14)]
    assert notes[0] > notes[1] == pytest.approx(notes[2], abs=20)
    assert notes[3] > notes[2]
    assert run.outcomes == ["ok"]


def test_an_alarm_of_the_owners_own_neither_dismisses_itself_nor_deafens(own):
    alarm = own("alarm", np.concatenate([clip(n) for n in ("story", "alexa", "stop", "story")]))
    at = 4 + (len(clip("story")) + len(clip("alexa")) + len(clip("stop"))) / RATE
    run = perform(
        scene(at + 2, (at, "alexa")), alarm, beside=timed((1, lambda d: d.ring())), echo_db=0
    )
    assert run.outcomes[0] == "interrupted"
    assert run.values("turn", "t")[0] > at


@pytest.mark.parametrize("name", ["a.wav", "a.mp3", "a.ogg", "a.m4a"])
def test_any_format_is_read_and_its_padding_cut(tmp_path, name):
    padded = np.pad(sine(500, 2, rate=44_100), 44_100)
    encode(np.stack([padded, padded], axis=1), tmp_path / name, rate=44_100)
    (path := tmp_path / "config/voiced/config.toml").parent.mkdir(parents=True)
    path.write_text(f'sounds.wake = "../../{name}"')
    sound = Sounds(settings().sounds).get("wake", RATE).sound
    assert (sound.seconds, pitch(sound.samples, sound.rate)) == pytest.approx((2, 500), rel=0.03)


def test_hiss_is_padding_and_a_song_is_faded_out(own):
    chosen = (
        own("wake", np.concatenate([sine(500, 0.3), noise(3, 4e-4)])),
        own("alarm", sine(500, 99)),
    )
    wake, alarm = (Sounds(settings(*chosen).sounds).get(n, RATE).sound for n in ("wake", "alarm"))
    assert (wake.seconds, alarm.seconds, alarm.samples[-9]) == pytest.approx((0.3, 60, 0), abs=0.01)


def test_a_bad_sound_is_named(own, tmp_path):
    (tmp_path / "text.wav").write_text("hello")
    for assignment, message in {
        own("wake", sine(500, 2.2)): "sounds.wake: .* lasts over 2 s",
        own("mute", sine(500, 1, level=0)): "is silent",
        f"sounds.error={tmp_path}/text.wav": "sounds.error: .* is not audio",
        f"sounds.alarm={tmp_path}/gone.wav": "No such file",
        f"sounds.alarm={tmp_path}": "is not a file",
    }.items():
        with pytest.raises(VoicedError, match=message):
            Sounds(settings(assignment).sounds)
