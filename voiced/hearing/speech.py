"""Tells speech from other sound, with Silero VAD."""

from functools import cache
from typing import Any

import numpy as np

from voiced.audio.frames import RATE, Framer, Samples, rms, silence
from voiced.hearing.noise import NoiseFloor
from voiced.models import store
from voiced.models.runtime import open_model

CHUNK = 512
CHUNK_SECONDS = CHUNK / RATE
_CONTEXT = 64


@cache
def load_model() -> Any:
    return open_model(store.stock("silero_vad"))


class SpeechDetector:
    """Follows one stream of audio."""

    def __init__(self) -> None:
        self._model = load_model()
        self._noise = NoiseFloor()
        self._chunks = Framer(CHUNK)
        self._window = silence(_CONTEXT + CHUNK)
        self._state = np.zeros((2, 1, 128), np.float32)

    def push(self, samples: Samples) -> list[float]:
        """The probability of speech in each 32 ms chunk that `samples` completes."""
        self._noise.add(rms(samples))  # frame by frame; a batch is never judged to be noise
        probabilities = [self._judge(chunk) for chunk in self._chunks.push(samples)]
        return [0.0] * len(probabilities) if self._noise.is_all_there_is else probabilities

    def _judge(self, chunk: Samples) -> float:
        self._window = np.concatenate([self._window[-_CONTEXT:], chunk])
        inputs = {"input": self._window[np.newaxis], "state": self._state, "sr": np.array(RATE)}
        probability, self._state = self._model.run(None, inputs)
        return float(probability.item())
