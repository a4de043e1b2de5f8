"""Why a turn begins."""

from dataclasses import dataclass, field
from typing import Literal

from voiced.audio.frames import Samples, silence


@dataclass(frozen=True)
class Cue:
    cause: Literal["word", "manual", "speech", "follow_up", "barge_in"]
    word: str | None = None
    score: float = 0.0
    heard: Samples = field(default_factory=lambda: silence(0))
    """Audio already captured that belongs at the start of the utterance."""
    interrupts: bool = False
    evidence: Samples = field(default_factory=lambda: silence(0))
    """The audio in which the wake word was heard."""

    @property
    def beeps(self) -> bool:
        """Nobody who is already talking, or has just been asked, needs a prompt."""
        return self.cause in ("word", "manual")


class Trigger:
    """Decides when to leave IDLE. This one never does, which is push to talk."""

    score = 0.0

    def reset(self) -> None:
        """The next frame will not follow on from the last."""

    def hear(self, frame: Samples) -> Cue | None:
        return None

    def hear_warily(self, frame: Samples) -> Cue | None:
        """Like `hear`, but it takes more to convince it."""
        return None

    def suspects(self, frame: Samples) -> bool:
        """Like `hear`, but true at the faintest hint."""
        return False

    def overhear(self, frame: Samples) -> None:
        """A frame that cannot start a turn, because one is under way."""

    def cut_off(self) -> None:
        """A recording has ended with the person still talking."""
