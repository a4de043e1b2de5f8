"""Judges from its sound whether a sentence is finished.

Two signs count. Smart Turn, a model trained on conversation, knows fillers and intonation. And a
voice fades as it ends a sentence. Each alone is too often wrong to act on, but they err apart, and
one decibel of fading is worth about as much as one unit of the model's log-odds.
"""

import math
from asyncio import Future
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voiced.audio.frames import RATE, Samples
from voiced.errors import VoicedError
from voiced.events import Emit, Problem, Trouble
from voiced.hearing import short_requests
from voiced.hearing.short_requests import Verdict
from voiced.models.loaded import OnDemand
from voiced.models.recogniser import Recogniser
from voiced.models.runtime import Session

_SPAN = 8 * RATE
_WINDOW, _HOP, _BANDS = 400, 160, 80
_ENDING = 50  # hops
_SHORTEST, _A_WORD_OR_TWO = 0.2, 1.5  # seconds
_ENOUGH_EVIDENCE = 9.0
_SUREST = 4.5  # the model's log-odds go no higher


class CompletionModel:
    def __init__(
        self, model: OnDemand, in_background: Callable[..., Future[Any]], emit: Emit
    ) -> None:
        """It is too slow for the event loop, so `in_background` calls it on another thread."""
        self._model, self._in_background, self._emit = model, in_background, emit
        self._complained = False

    def prepare(self) -> None:
        self._in_background(self._model.load).add_done_callback(self._on_loaded)

    def judge(
        self, recogniser: Recogniser | None, stop_words: Sequence[str], audio: Samples, pause: float
    ) -> Future[Verdict]:
        """`audio` is a request so far, from just before its first sound."""
        return self._in_background(self._judge, recogniser, stop_words, audio, pause)

    def _judge(
        self, recogniser: Recogniser | None, stop_words: Sequence[str], audio: Samples, pause: float
    ) -> Verdict:
        verdict = None
        if recogniser and _SHORTEST < len(audio) / RATE <= pause + _A_WORD_OR_TWO:
            verdict = short_requests.read(recogniser, audio, stop_words)
        if verdict in (None, Verdict.ONE_WORD) and self._is_finished(audio, pause):
            return Verdict.FINISHED
        return verdict or Verdict.UNFINISHED

    def _on_loaded(self, loading: Future[Any]) -> None:
        if (error := loading.exception()) and not self._complained:
            self._complained = True
            self._emit(Problem(Trouble.MODEL_UNUSABLE, f"requests will end late, since {error}"))

    def _is_finished(self, audio: Samples, pause: float) -> bool:
        """`audio` ends with `pause` seconds of no speech."""
        speech = audio[: max(0, len(audio) - round(pause * RATE))]
        if len(speech) < _HOP:  # a bang, which `level` mode took for a voice
            return False
        fade = _fade(speech)
        if fade + _SUREST < _ENOUGH_EVIDENCE:
            return False
        try:
            odds = log_odds(self._model.load(), audio)
        except VoicedError:  # `prepare` has said so, and the long pause still ends the request
            return False
        return odds > 0 and odds + fade >= _ENOUGH_EVIDENCE


def log_odds(model: Session, speech: Samples) -> float:
    """That `speech` is finished."""
    features = _whisper_features(np.pad(speech[-_SPAN:], (max(0, _SPAN - len(speech)), 0)))
    finished = model.run(None, {"input_features": features[np.newaxis]})[0].item()
    return math.log((finished + 1e-6) / (1 - finished + 1e-6))


def _fade(speech: Samples) -> float:
    """How many decibels the last half second lies below the loud parts."""
    power = np.square(speech[len(speech) % _HOP :].reshape(-1, _HOP)).mean(axis=1) + 1e-12
    loud = np.percentile(power[power >= power.max() / 1000], 90)
    return 10 * math.log10(loud / power[-_ENDING:].mean())


def _whisper_features(audio: Samples) -> Samples:
    audio = (audio - audio.mean()) / np.sqrt(audio.var() + 1e-7)
    windows = sliding_window_view(np.pad(audio, _WINDOW // 2, "reflect"), _WINDOW)[::_HOP][:-1]
    power = np.abs(np.fft.rfft(windows * np.hanning(_WINDOW + 1)[:-1].astype(np.float32))) ** 2
    bels = np.log10(np.maximum(_mel_bank() @ power.T, 1e-10))
    features: Samples = (np.maximum(bels, bels.max() - 8) + 4) / 4
    return features


def _mel_bank() -> Samples:
    """Triangles of equal area on Slaney's scale, which is linear up to 1 kHz, or 15 mels."""
    mels = np.linspace(0, 15 + 27 * np.log(8) / np.log(6.4), _BANDS + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * 6.4 ** ((mels - 15) / 27))
    hertz = np.fft.rfftfreq(_WINDOW, 1 / RATE)
    triangles = sliding_window_view(edges, 3)
    bank = [np.interp(hertz, corners, [0, 2 / np.ptp(corners), 0]) for corners in triangles]
    return np.array(bank, np.float32)
