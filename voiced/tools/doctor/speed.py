"""Times the dear parts on this machine, and says what to turn off where one is too slow."""

import math
import time
import timeit
from collections.abc import Callable, Iterator

import numpy as np

from voiced.audio.frames import FRAME, FRAME_SECONDS, RATE, Samples
from voiced.errors import VoicedError
from voiced.hearing.completion import log_odds
from voiced.hearing.reading import Prefix, Reading
from voiced.hearing.wake import WakeDetector
from voiced.hearing.wake.second_look import LONGEST_WAIT, WINDOW
from voiced.models import store
from voiced.models.loaded import OnDemand, recogniser, wake_models
from voiced.models.piper import Voice
from voiced.models.recogniser import Recogniser
from voiced.settings.schema import Settings, language_family
from voiced.tools.doctor.finding import Finding

_SLOW_ANSWER = 1.0  # seconds
_STEPS = 9  # of the decoder, for each second of talk
_LOOKS = 1.6  # that a typed word takes in each
_SENTENCE = "The timer is set for ten minutes."


def check_speed(settings: Settings) -> Iterator[Finding]:
    yield _detector(settings)
    try:
        model = recogniser()
    except VoicedError as error:
        yield Finding("note", "look", f"{store.NO_LOOK}, since {error}", store.REPAIR)
    else:
        yield from _uses_of_the_recogniser(model)
    try:
        yield _turn_model(settings)
        if settings.backend.kind == "pipeline" and settings.pipeline.tts == "local":
            yield _voice(settings)
    except VoicedError:  # the checks of the models and of the back end say why
        return


def _detector(settings: Settings) -> Finding:
    try:
        detector = WakeDetector.of(wake_models(settings.wake.words), {})
    except VoicedError as error:
        return Finding("FAIL", "detector", str(error), "correct wake.words")
    # Ever louder, so that the detector cannot sleep through it.
    frames = _noise(4).reshape(-1, FRAME) * np.geomspace(1e-3, 1, 50, dtype=np.float32)[:, None]
    seconds = timeit.timeit(lambda: [*map(detector.hear, frames)], number=1) / len(frames)
    text = f"{seconds * 1000:.1f} ms for each 80 ms frame, for {', '.join(settings.wake.words)}"
    if seconds > FRAME_SECONDS / 2:
        return Finding("FAIL", "detector", text, "stop other programs, or use fewer wake.words")
    return Finding("ok", "detector", text)


def _uses_of_the_recogniser(model: Recogniser) -> Iterator[Finding]:
    def read(seconds: float) -> None:
        text = Prefix.empty(model, _noise(seconds))
        for _ in range(round(_STEPS * seconds)):
            text = text.then(int(text.chances.argmax()))

    sound = _noise(WINDOW * FRAME_SECONDS)
    yield _judged(
        "look", "for a second look at a wake",
        _time(lambda: Reading(model, sound).likeliest("alexa", -math.inf)),
        LONGEST_WAIT * FRAME_SECONDS,
        "wakes go unchecked: lower wake.sensitivity if there are false ones",
    )  # fmt: skip
    yield _judged(
        "typed", "for each second of talk, with a typed word or over a reply",
        _LOOKS * _time(lambda: read(2)), 0.9,
        "keep to stock wake.words, and set barge_in.stop_words = []",
    )  # fmt: skip
    yield _judged(
        "local stt", "for a request of 3 s", _time(lambda: read(3)), _SLOW_ANSWER,
        'in place of pipeline.stt = "local", use a Whisper server',
    )  # fmt: skip


def _turn_model(settings: Settings) -> Finding:
    model = OnDemand("smart_turn").load()
    return _judged(
        "endings", "to judge whether a sentence is finished",
        _time(lambda: log_odds(model, _noise(3))), settings.listen.patience,
        "each request waits for listen.patience: lower that, or set listen.seconds",
    )  # fmt: skip


def _voice(settings: Settings) -> Finding:
    voice = Voice(settings.pipeline.voice, language_family(settings.pipeline.language))
    return _judged(
        "local tts", "to a sentence's first sound",
        _time(lambda: next(voice.speak(_SENTENCE), None)), _SLOW_ANSWER,
        'in place of pipeline.tts = "local", use a Piper server, or choose a "low" pipeline.voice',
    )  # fmt: skip


def _judged(subject: str, what: str, seconds: float, most: float, fix: str) -> Finding:
    text = f"{seconds * 1000:.0f} ms {what}"
    if seconds < most:
        return Finding("ok", subject, text)
    return Finding("note", subject, f"{text}; it should be under {most * 1000:.0f}", fix)


def _time(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, timer=time.perf_counter, number=1, repeat=2))


def _noise(seconds: float) -> Samples:
    return np.random.default_rng(0).normal(0, 0.3, round(seconds * RATE)).astype(np.float32)
