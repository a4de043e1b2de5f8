"""One round trip with a back end, seen as Events that the machine can wait on."""

import asyncio
import math
from collections.abc import Sequence
from contextlib import aclosing

from voiced.audio.frames import Sound
from voiced.audio.playback import Playback
from voiced.backends.protocol import (
    BackendError,
    Event,
    Events,
    FollowUp,
    Sentence,
    SpeechEnded,
    Stage,
    Transcript,
)
from voiced.events import BackendFailed, Emit, Replied, Transcribed
from voiced.models.spelling import says_only
from voiced.tasks import now
from voiced.turn.remarks import Remarks

_LONGEST_REPLY = 600  # seconds


class Exchange:
    def __init__(
        self,
        events: Events,
        reply: Playback,
        remarks: Remarks,
        emit: Emit,
        stop_words: Sequence[str],
    ) -> None:
        """A request that says only one of `stop_words` is called off."""
        self.reply, self.remarks = reply, remarks
        self.called_off = self.failed = False
        self.heard_enough = asyncio.Event()
        self.answered = asyncio.Event()
        """The reply's first audio has come, or none will."""
        self.follow_up = False
        self._events, self._emit, self._stop_words = events, emit, stop_words
        self._stage = "reply"
        self._stages: list[tuple[str, float]] = []
        self._answered_at = math.inf
        self._last_sentence_at = 0.0  # seconds into the reply

    @property
    def is_asking(self) -> bool:
        """Whether the reply has reached the question that it ends with."""
        return self.follow_up and self.reply.played >= self._last_sentence_at

    async def run(self) -> None:
        try:
            async with aclosing(self._events) as events:
                async for event in events:
                    await self._take(event)
                    if self.called_off:
                        break
        except BackendError as error:
            self.failed = True
            self._emit(BackendFailed(error.stage, error.cause, error.detail))
        self.reply.finish()
        self._answer()

    def give_up(self, timeout: float) -> None:
        """Say which bound the back end has passed."""
        cause = f"no audio came within backend.timeout ({timeout:g} s)"
        if self.reply.played and not self.reply.starved:
            cause = "the reply went on for over 10 minutes"
        self._emit(BackendFailed(self._stage, cause))

    def timings(self, since: float) -> dict[str, int]:
        """The milliseconds that each stage took, from `since` up to the first audio."""
        timings, end = {}, min(self._answered_at, now())
        for name, start in reversed(self._stages):
            timings[f"{name}_ms"] = round(1000 * max(0, end - max(start, since)))
            end = start
        return dict(reversed(timings.items()))

    async def _take(self, event: Event) -> None:
        match event:
            case SpeechEnded():
                self.heard_enough.set()
            case Transcript(text, final):
                self._emit(Transcribed(text, final))
                if final:
                    self.called_off = says_only(text, self._stop_words)
                    self.heard_enough.set()
            case Stage(name):
                self._stage = name
                if not self.answered.is_set():
                    self._stages.append((name, now()))
            case Sentence(text):
                self._emit(Replied(text))
                self._last_sentence_at = self.reply.seconds
            case FollowUp():
                self.follow_up = True
            case Sound() if event.seconds:
                if self.reply.seconds + event.seconds > _LONGEST_REPLY + 1:  # encoders pad
                    raise BackendError(self._stage, f"the reply is over {_LONGEST_REPLY} s long")
                self._answer()
                await self.reply.write(event)
                await asyncio.sleep(0)  # let the reply start, however fast the rest comes

    def _answer(self) -> None:
        self._answered_at = min(self._answered_at, now())
        self.answered.set()
