"""Turns wake word scores into decisions."""

from collections.abc import Mapping, Sequence

from voiced.audio.frames import FRAME_SECONDS, Samples
from voiced.hearing.cue import Cue, Trigger
from voiced.hearing.wake.cascade import Cascade
from voiced.models.catalogue import find_models

DEFAULT_SENSITIVITY = 0.5
_SUSPICION = 0.02
_WARINESS = 0.4  # of the sensitivity; by default, neither of two engines then suffices alone
_COOLDOWN_FRAMES = round(1.0 / FRAME_SECONDS)
_EVIDENCE_FRAMES = 25


class Cooldown:
    """One wake per utterance: it does not run out while the score is still high."""

    def __init__(self) -> None:
        self._frames = 0

    def allows(self, high: bool) -> bool:
        if self._frames:
            self._frames = max(self._frames - 1, high)
            return False
        self._frames = _COOLDOWN_FRAMES * high
        return high


class WakeDetector(Trigger):
    def __init__(
        self, words: Sequence[str], sensitivity: Mapping[str, float] | None = None
    ) -> None:
        models = find_models(words)
        self._cascade = Cascade(models)
        self._sensitivity = {w: (sensitivity or {}).get(w, DEFAULT_SENSITIVITY) for w in models}
        self._cooldown = Cooldown()

    def reset(self) -> None:
        self._cascade.reset()
        self._cooldown = Cooldown()

    def hear(self, frame: Samples) -> Cue | None:
        return self._decide(frame, 1)

    def hear_warily(self, frame: Samples) -> Cue | None:
        return self._decide(frame, _WARINESS)

    def suspects(self, frame: Samples) -> bool:
        return max(self._cascade.push(frame).values()) >= _SUSPICION

    def _decide(self, frame: Samples, share: float) -> Cue | None:
        cascade = self._cascade
        scores = cascade.push(frame)
        margin, word = max((s - (1 - share * self._sensitivity[w]), w) for w, s in scores.items())
        self.score = scores[word]
        if not self._cooldown.allows(margin >= 0 and cascade.heard_speech()):
            return None
        # After a late decision the request may have begun already.
        heard = cascade.last(cascade.frames_late(word))
        return Cue("word", word, self.score, heard, evidence=cascade.last(_EVIDENCE_FRAMES))
