"""Decides whether the person is cutting in on a reply. One guard watches one reply."""

from collections import deque
from dataclasses import replace
from itertools import compress

import numpy as np

from voiced.audio.frames import FRAME_SECONDS, RATE, Frame, Samples, rms, silence
from voiced.hearing.cue import Cue, Trigger
from voiced.hearing.noise import NoiseFloor
from voiced.hearing.speech import CHUNK_SECONDS, SpeechDetector

_ABOVE_NOISE = 2.0
_VETO_FRAMES = round(1.6 / FRAME_SECONDS)
_WORD_FRAMES = 9
_DECISION_FRAMES = 3  # a wake can come this long after the word
_MOST_ECHO = 0.75  # of a word's power; a real one has under 0.55, even at +10 dB
_LEAD_IN_FRAMES = 4
_DUCK_AFTER, _INTERRUPT_AFTER, _BURST_ENDS_AFTER = 0.09, 0.75, 0.3
_SENTENCE_ENDS_AFTER = 0.9
_MOST_FRAMES = round(4 / FRAME_SECONDS)


class Guard:
    """This one lets nothing interrupt, which is half duplex."""

    mode = "off"
    talking = False
    """Whether the reply should make room for what may be a voice."""

    def hear(self, frame: Frame) -> Cue | None:
        return self.hear_word(frame)

    def hear_word(self, frame: Frame) -> Cue | None:
        """For a frame from before the reply, in which only the wake word counts."""
        return None

    def undecided(self) -> bool:
        """Whether somebody may be cutting in, which the next frames would prove."""
        return False

    def take_remark(self) -> Samples | None:
        """Speech that has just ended, too short to be an interruption."""
        return None

    def unfinished(self) -> Samples:
        """Speech that is under way, and is neither an interruption nor a remark so far."""
        return silence(0)


class WakeGuard(Guard):
    """No canceller is perfect, so over a reply a wake must pass more checks.

    A second detector listens to the reply itself, and has a veto. And the canceller can garble
    other words into a passable wake word, so it must be a good one, and not made of echo.
    """

    mode = "wake"

    def __init__(self, detector: Trigger, reply_detector: Trigger, noise: NoiseFloor) -> None:
        self._detector, self._reply_detector, self._noise = detector, reply_detector, noise
        detector.reset()
        reply_detector.reset()
        self._vetoed_for = 0
        self._recent: deque[Frame] = deque(maxlen=_WORD_FRAMES)

    def hear_word(self, frame: Frame) -> Cue | None:
        self._recent.append(frame)
        self._vetoed_for -= 1
        if frame.played is not None and self._reply_detector.suspects(frame.played):
            self._vetoed_for = _VETO_FRAMES
        hear = self._detector.hear if frame.played is None else self._detector.hear_warily
        cue = hear(frame.samples)
        if cue is None or self._vetoed_for > 0 or self._is_mostly_echo():
            return None
        return replace(cue, interrupts=True)

    def undecided(self) -> bool:
        return any(_is_audible(f, self._noise) for f in list(self._recent)[-_DECISION_FRAMES:])

    def _is_mostly_echo(self) -> bool:
        powers = [rms(frame.samples) ** 2 for frame in self._recent]
        echo = sum(compress(powers, (frame.is_echo for frame in self._recent)))
        return echo > _MOST_ECHO * sum(powers)


class SustainedLevel:
    """The RMS level that sound has kept up for the last 150 ms, without a gap."""

    STEP = RATE // 100
    _STEPS = 14  # that 150 ms always fill, and that 120 ms cannot touch
    _DIP = 0.7  # of the level: noise this short fluctuates

    def __init__(self) -> None:
        self._powers = np.zeros(self._STEPS - 1)

    def push(self, frame: Samples) -> float:
        """The highest such level that ends within `frame`."""
        powers = np.concatenate(
            [self._powers, np.square(frame.reshape(-1, self.STEP)).mean(axis=1)]
        )
        self._powers = powers[1 - self._STEPS :]
        spans = np.lib.stride_tricks.sliding_window_view(powers, self._STEPS)
        return float(np.minimum(spans.mean(axis=1), spans.min(axis=1) / self._DIP**2).max() ** 0.5)


class LevelGuard(Guard):
    mode = "level"

    def __init__(self, threshold: float, noise: NoiseFloor) -> None:
        self._threshold, self._noise = threshold, noise
        self._level = SustainedLevel()
        self._recent: deque[Samples] = deque(maxlen=2 + _LEAD_IN_FRAMES)

    def hear(self, frame: Frame) -> Cue | None:
        self._recent.append(frame.samples)
        threshold = max(self._threshold, _ABOVE_NOISE * self._noise.level)
        if self._level.push(frame.samples) < threshold or frame.is_echo:
            return None
        return Cue("barge_in", heard=np.concatenate(self._recent), interrupts=True)


class SpeechGuard(Guard):
    """A wake word is too short to count as speech, so `words` listens for that."""

    mode = "speech"

    def __init__(self, noise: NoiseFloor, words: Guard) -> None:
        self._noise, self._words, self._speech = noise, words, SpeechDetector()
        self._burst: list[Samples] = []
        self._remark: Samples | None = None
        self._remarked = False
        self._spoken = self._pause = 0.0

    def hear(self, frame: Frame) -> Cue | None:
        if cue := self.hear_word(frame):
            return cue
        self._burst.append(frame.samples)
        audible = _is_audible(frame, self._noise)
        for probability in self._speech.push(frame.samples):
            if audible and probability >= 0.5:
                self._spoken += CHUNK_SECONDS
                self._pause = 0.0
            else:
                self._pause += CHUNK_SECONDS
        if self._spoken >= _INTERRUPT_AFTER:
            return Cue("barge_in", heard=np.concatenate(self._burst), interrupts=True)
        if self._pause >= _BURST_ENDS_AFTER:
            if self.talking:
                self._remark, self._remarked = np.concatenate(self._burst), True
            self._spoken = 0.0
        # A remark is kept for a while, in case it was the start of a sentence.
        self._remarked &= self._pause < _SENTENCE_ENDS_AFTER and len(self._burst) < _MOST_FRAMES
        if not (self._spoken or self._remarked):
            del self._burst[:-_LEAD_IN_FRAMES]
        self.talking = self._spoken >= _DUCK_AFTER
        return None

    def hear_word(self, frame: Frame) -> Cue | None:
        return self._words.hear_word(frame)

    def undecided(self) -> bool:
        return self._spoken > 0 or self._remarked or self._words.undecided()

    def take_remark(self) -> Samples | None:
        remark, self._remark = self._remark, None
        return remark

    def unfinished(self) -> Samples:
        return np.concatenate(self._burst) if self.talking else silence(0)


def _is_audible(frame: Frame, noise: NoiseFloor) -> bool:
    """Whether it holds something other than the reply and the room's background."""
    return not frame.is_echo and rms(frame.samples) > _ABOVE_NOISE * noise.level
