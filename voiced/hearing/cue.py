"""Why a turn begins."""

from dataclasses import dataclass, field
from typing import Literal, Protocol

from voiced.audio.frames import Samples, silence


@dataclass(frozen=True)
class Cue:
    cause: Literal["word", "manual"]
    word: str | None = None
    score: float = 0.0
    heard: Samples = field(default_factory=lambda: silence(0))
    """Audio already captured that belongs at the start of the utterance."""


class Trigger(Protocol):
    """Decides when to leave IDLE."""

    score: float

    def reset(self) -> None:
        """The next frame will not follow on from the last."""

    def hear(self, frame: Samples) -> Cue | None: ...
