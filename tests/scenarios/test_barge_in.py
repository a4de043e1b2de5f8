import numpy as np
import pytest
import soxr

from tests.stage import (
    Scripted,
    ask,
    clip,
    find,
    noise,
    overhear,
    perform,
    scene,
    settings,
    sine,
    sounds,
    timed,
)
from voiced.audio.frames import RATE, Sound, decibels, rms
from voiced.backends.protocol import Backend, FollowUp, Sentence, Transcript
from voiced.errors import VoicedError
from voiced.hearing.wake.microwakeword import MicroWakeWord
from voiced.sim.card import Fault

STORY = clip("story")
WAKE, SPEECH, LEVEL = (f"barge_in.mode={mode}" for mode in ("wake", "speech", "level"))


def over(reply, *talk, mode, seconds=8, more=(), **room):
    """Plays `reply` from 0.5 s on, with no request before it."""
    backend = room.pop("backend", Scripted())
    beside = timed((0.5, lambda daemon: daemon.announce(sounds(reply))))
    run = perform(scene(seconds, *talk), mode, *more, backend=backend, beside=beside, **room)
    run.requests = backend.requests
    return run


@pytest.mark.parametrize(
    "room",
    [
        {"echo_db": 0, "echo_delay": 0.04},
        {"echo_db": 0, "echo_delay": 0.4, "drift_ppm": 100, "distortion": 0.3},
    ],
)
def test_the_wake_word_stops_the_reply_and_starts_a_turn(room):
    run = over(STORY, (5, "alexa"), (6.5, "lamp"), mode=WAKE, **room)
    assert run.values("barge_in", "mode") == ["wake"]
    assert run.outcomes == ["interrupted", "empty"]
    assert run.states[3:6] == ["IDLE", "BEEPING", "RECORDING"]


@pytest.mark.parametrize("mode", [WAKE, SPEECH])
@pytest.mark.parametrize("room", [{"echo_db": 6}, {"echo_db": 0, "drift_ppm": -100}])
def test_a_reply_that_says_the_wake_word_does_not_interrupt_itself(room, mode):
    reply = np.concatenate([clip("alexa"), clip("boast"), clip("alexa")])
    assert over(reply, mode=mode, **room).outcomes == ["ok"]


def test_one_engine_alone_cannot_interrupt_a_reply(monkeypatch, no_recogniser):
    """What the canceller leaves of other words can fool either of them."""
    monkeypatch.setattr(MicroWakeWord, "push", lambda self, frame: 0.0)
    run = over(STORY[: 3 * RATE], (1.5, "alexa"), (5, "alexa"), mode=WAKE, seconds=6)
    assert run.outcomes == ["ok", "no_speech"]


@pytest.mark.parametrize("mode", [WAKE, SPEECH])
@pytest.mark.parametrize("after", [-1.2, -0.2, 0, 0.5])
def test_a_wake_word_is_heard_across_the_end_of_the_reply(after, mode):
    run = over(STORY[: 3 * RATE], (3.56 + after, "alexa"), mode=mode, seconds=5, echo_db=0)
    assert run.values("wake", "word") == ["alexa"]


def test_talk_after_the_reply_does_not_hold_it_past_its_bound():
    run = over(STORY[: 3 * RATE], (3.4, "question"), mode=WAKE, seconds=5, echo_db=0)
    assert run.outcomes == ["ok"]
    assert run.entered("IDLE")[1] <= run.entered("PLAYBACK")[0] + 3 + 1.1


@pytest.mark.parametrize("after", [-0.5, 0.05])
def test_speech_that_is_begun_as_the_reply_ends_is_kept_whole(after):
    run = over(STORY[: 2 * RATE], (2.56 + after, "question"), mode=SPEECH, seconds=6)
    assert find(clip("question"), run.requests[0])[1] > 0.99


def test_a_short_remark_as_the_reply_ends_starts_no_turn():
    assert over(STORY[: 2 * RATE], (2.5, "yes"), mode=SPEECH, seconds=5).outcomes == ["ok"]


@pytest.mark.parametrize("mode", [WAKE, SPEECH])
def test_the_wake_word_cancels_thinking_and_the_late_reply_never_plays(mode):
    backend = Scripted(4, sine(300, 1))
    run = perform(scene(7, *ask(), (5, "alexa")), mode, backend=backend)
    assert run.outcomes == ["interrupted", "no_speech"]
    assert run.sounding(since=6.2) is None
    assert backend.closed == 2


@pytest.mark.parametrize("mode", [WAKE, SPEECH, LEVEL])
def test_the_speaker_falls_silent_at_once_and_without_a_click(mode):
    talker = "alexa" if mode == WAKE else 2 * clip("lamp") if mode == LEVEL else "question"
    run = over(sine(200, 6, 0.1), (2, talker), mode=mode)
    (decided,) = run.values("barge_in", "t")
    assert run.sounding(decided + 0.15 + 0.25 * (mode == WAKE)) is None  # after the beep
    until_beep = run.played[: round((decided + 0.075) * RATE)]
    assert abs(np.diff(until_beep)).max() < 0.009


@pytest.mark.parametrize("mode", [SPEECH, LEVEL])
def test_the_speech_that_proved_it_opens_the_new_utterance(mode):
    talker = 2 * clip("lamp") if mode == LEVEL else clip("question")
    run = over(STORY, (2, talker), mode=mode)
    at, _ = find(talker, run.requests[0])
    assert np.array_equal(
        run.requests[0][at : at + len(talker)], run.heard[2 * RATE :][: len(talker)]
    )


@pytest.mark.parametrize("mode", [SPEECH, LEVEL])
def test_other_sound_that_was_captured_before_the_reply_cannot_interrupt_it(mode):
    """The frames are held back until the reply has begun."""
    talker = 2 * clip("lamp")
    beside = timed((1.86, lambda daemon: daemon.announce(sounds(STORY[: 2 * RATE]))))
    faults = [Fault("burst", 1, 0.95)]
    assert perform(scene(5, (1, talker)), mode, beside=beside, faults=faults).outcomes == ["ok"]


@pytest.mark.parametrize("offset", [0, 0.004, 0.037, 0.075])
@pytest.mark.parametrize(
    "make", [lambda s, level: sine(500, s, level * 2**0.5), noise], ids=["tone", "noise"]
)
def test_level_needs_150_ms(make, offset):
    short = over(STORY[: 2 * RATE], (1.2 + offset, make(0.12, 0.3)), mode=LEVEL, seconds=2)
    long = over(STORY[: 2 * RATE], (1.2 + offset, make(0.15, 0.13)), mode=LEVEL, seconds=2)
    assert (short.outcomes[0], long.outcomes[0]) == ("ok", "interrupted")


def test_separate_bursts_never_add_up():
    bursts = [(1 + 0.13 * n, noise(0.1, 0.3)) for n in range(30)]
    assert over(STORY[: 5 * RATE], *bursts, mode=LEVEL).outcomes == ["ok"]


@pytest.mark.parametrize("mode", [LEVEL, "barge_in.mode=off"])
def test_a_steady_leak_never_cuts_and_is_reported(mode):
    more = ["barge_in.cancel_echo=false"]
    run = over(noise(5, 0.1, seed=3), mode=mode, more=more, echo_db=-6)
    assert run.outcomes == ["ok"]
    assert run.values("turn", "leak") == [pytest.approx(0.05, rel=0.12)]


def test_a_threshold_of_zero_is_an_error():
    with pytest.raises(VoicedError, match=r"barge_in\.level: expected float > 0"):
        perform(scene(1), "barge_in.level=0")


@pytest.mark.parametrize("mode", [SPEECH, LEVEL])
def test_a_fan_does_not_interrupt(mode):
    beside = timed((3, lambda daemon: daemon.announce(sounds(STORY[: 3 * RATE]))))
    assert perform(scene(7, (1, noise(6, 0.15))), mode, beside=beside).outcomes == ["ok"]


def test_a_fan_that_starts_does_not_hold_the_recording_open():
    run = perform(scene(8, *ask(), (2.3, noise(6, 0.05) + sine(120, 6, 0.1))))
    assert run.values("utterance", "end")[0] < 5


@pytest.mark.parametrize("mode", [SPEECH, LEVEL])
def test_a_loud_echo_does_not_interrupt_even_the_first_reply(mode):
    assert over(STORY, mode=mode, echo_db=6, drift_ppm=100, distortion=0.3).outcomes == ["ok"]


def test_a_short_remark_ducks_the_reply_and_skips_nothing():
    run = over(sine(200, 4), (2, "yes"), mode=SPEECH)
    first, last = run.sounding()
    assert run.outcomes == ["ok"]
    assert last - first == pytest.approx(4, abs=0.002)
    assert abs(run.played[round(2.35 * RATE) : round(2.5 * RATE)]).max() < 0.05
    assert abs(run.played[round(3.3 * RATE) :]).max() == pytest.approx(0.2, abs=0.001)


class Transcribing(Backend):
    """Hears `words` after the first request, and counts the requests that it acts on."""

    def __init__(self, words, question):
        self.words, self.question, self.acted_on = words, question, []

    async def transcribe(self, request):
        return self.words

    async def converse(self, request):
        await request.whole()
        text = self.words if self.acted_on else "tell me a story"
        yield Transcript(text, final=True)
        self.acted_on.append(text)
        if len(self.acted_on) == 1:
            yield Sound(STORY[: 5 * RATE], RATE)
            if self.question:
                yield FollowUp()


@pytest.mark.parametrize(
    ("said", "words", "question", "outcomes", "answers"),
    [
        ("stop", "Stop!", True, ["stopped"], []),
        ("timer", "Cancel, cancel please.", False, ["interrupted", "stopped"], []),
        ("yes", "Yes.", True, ["interrupted", "empty"], ["Yes."]),
        ("yes", "Yes.", False, ["ok"], []),
        ("yes", "Mm-hm.", True, ["ok", "no_speech"], []),
    ],
)
def test_short_responses(said, words, question, outcomes, answers):
    backend = Transcribing(words, question)
    run = perform(scene(9, *ask(), (5.5, said)), SPEECH, backend=backend)
    assert (run.outcomes, backend.acted_on[1:]) == (outcomes, answers)


@pytest.mark.parametrize(("at", "outcome"), [(5.5, "ok"), (8.2, "interrupted")])
def test_a_yes_is_an_answer_only_once_the_question_is_being_asked(at, outcome):
    class AsksAtLast(Backend):
        async def transcribe(self, request):
            return "Yeah."

        async def converse(self, request):
            await request.whole()
            yield Transcript("Yeah.", final=True)
            for text in ("Once upon a time.", "Anything else?"):
                yield Sentence(text)
                yield Sound(STORY[: 4 * RATE], RATE)
            yield FollowUp()

    assert (
        perform(scene(9, *ask(), (at, "yes")), SPEECH, backend=AsksAtLast()).outcomes[0] == outcome
    )


@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_the_filter_is_kept_across_a_long_silence_with_drift_and_a_change_of_settings(rate):
    left = []

    def watch(daemon):
        overhear(daemon, lambda heard: left.append(heard.frame))

    def change_settings(daemon):
        daemon.preferences.adopt(settings(LEVEL, "audio.echo_tail=0.3"))

    def say(daemon):
        return daemon.announce(sounds(STORY))

    audio, beside = (
        soxr.resample(scene(75), RATE, rate),
        timed((0, watch), (0.5, say), (30, change_settings), (70, say)),
    )
    run = perform(
        audio, LEVEL, "wake.trigger=manual", beside=beside, rate=rate, echo_db=0, drift_ppm=100
    )
    residue = np.concatenate([frame.samples for frame in left if 70.8 < frame.time < 72])
    assert decibels(rms(residue) / rms(run.heard[round(70.8 * rate) : 72 * rate])) < -25


@pytest.mark.parametrize("at", [1.1, 1.18, 1.26, 1.34])
def test_a_bang_with_no_speech_in_it_is_survived(at):
    run = over(STORY[: 2 * RATE], (at, noise(0.25, 0.3)), mode=LEVEL, seconds=3)
    assert run.outcomes == ["interrupted", "no_speech"]


def test_a_television_cannot_go_on_interrupting():
    television = [(1 + 3.5 * n, "timer") for n in range(9)]
    run = over(STORY, *television, mode=SPEECH, seconds=33, backend=Scripted(sine(200, 5)))
    assert run.values("turn", "trigger") == ["announcement"] + ["barge_in"] * 5


def test_muting_does_not_leave_the_reply_ducked():
    beside = timed((0.5, lambda d: d.announce(sounds(sine(200, 4)))), (2.4, lambda d: d.mute(True)))
    run = perform(scene(5, (2, "timer")), SPEECH, beside=beside)
    assert abs(run.played[3 * RATE :]).max() == pytest.approx(0.2, abs=0.001)
    assert run.values("turn", "trigger") == ["announcement"]
