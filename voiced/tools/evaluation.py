"""Measures a wake word at every sensitivity in one pass over the recordings."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from voiced.audio.frames import FRAME, FRAME_SECONDS, Samples
from voiced.hearing.hum import AboveHum
from voiced.hearing.wake import DEFAULT_SENSITIVITY, WakeDetector
from voiced.models.catalogue import name_of
from voiced.models.loaded import wake_models

SENSITIVITIES = [step / 10 for step in range(1, 10)]
FALSE_PER_HOUR = 0.5  # the most that a recommendation allows
ENOUGH_RECORDINGS = 30
ENOUGH_HOURS = 1.0


@dataclass
class Results:
    recordings: int = 0
    hours: float = 0.0
    missed: dict[float, int] = field(default_factory=lambda: dict.fromkeys(SENSITIVITIES, 0))
    false: dict[float, int] = field(default_factory=lambda: dict.fromkeys(SENSITIVITIES, 0))

    def recommendation(self) -> float | None:
        """The fewest misses, a step short of where the false wakes become too many."""
        tolerable = [s for s in SENSITIVITIES if self.false[s] <= FALSE_PER_HOUR * self.hours]
        safe = tolerable[:-1] or tolerable
        return min(safe, key=lambda s: (self.missed[s], abs(s - DEFAULT_SENSITIVITY)), default=None)

    def doubts(self) -> Iterator[str]:
        if self.recordings < ENOUGH_RECORDINGS:
            yield f"it takes {ENOUGH_RECORDINGS} recordings of the word, not {self.recordings}"
        if self.hours < ENOUGH_HOURS:
            yield f"it takes {ENOUGH_HOURS:.0f} h without the word, not {self.hours:.2f} h"


class Evaluation:
    def __init__(self, word: str) -> None:
        self.results = Results()
        self._name = name_of(word)
        self._keenest = WakeDetector.of(wake_models([word]), {self._name: SENSITIVITIES[-1]})

    def wakes(self, frames: Iterable[Samples]) -> Iterator[list[float]]:
        """For each frame, the sensitivities at which the daemon's own detector wakes."""
        detectors = {s: WakeDetector([], {self._name: s}) for s in SENSITIVITIES}
        self._keenest.reset()
        for words in map(self._keenest.candidates, map(AboveHum().push, frames)):
            yield [s for s, detector in detectors.items() if detector.decide(words)]

    def add_positive(self, wakes: Counter[float]) -> None:
        self.results.recordings += 1
        for sensitivity in SENSITIVITIES:
            self.results.missed[sensitivity] += not wakes[sensitivity]

    def add_negative(self, wakes: Counter[float], seconds: float) -> None:
        for sensitivity, count in wakes.items():
            self.results.false[sensitivity] += count
        self.results.hours += seconds / 3600


def in_noise(word: Samples, noise: Samples, snr: float, start: int) -> Samples:
    """`word`, as frames, after 2 s of `noise` from `start`. `snr` compares the loudest frames."""
    word = np.pad(word, ((round(2 / FRAME_SECONDS), 0), (0, 0)))
    bed = noise.take(np.arange(start, start + word.size), mode="wrap").reshape(-1, FRAME)
    loudest = [np.square(audio).mean(axis=1).max() + 1e-12 for audio in (word, bed)]
    mixed: Samples = word + bed * np.float32((loudest[0] / loudest[1] / 10 ** (snr / 10)) ** 0.5)
    return mixed
