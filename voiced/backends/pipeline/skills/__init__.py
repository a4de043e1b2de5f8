"""What voiced answers by itself: timers, music, the time and date, the volume, the last answer."""

import asyncio
import math
from collections.abc import AsyncGenerator, Sequence
from datetime import timedelta

from voiced.backends.pipeline.skills import music, timers
from voiced.backends.pipeline.skills.language import Intent, Language
from voiced.backends.pipeline.skills.phrases import Phrases
from voiced.backends.pipeline.stages import RESPOND, Declined, Question
from voiced.backends.protocol import VOLUME_STEP, BackendError, Host, Timer
from voiced.errors import VoicedError
from voiced.events import Player
from voiced.tasks import local_time

_INTENTS = {
    "HassGetCurrentTime", "HassGetCurrentDate", "HassNevermind", "HassSetVolume",
    "HassSetVolumeRelative", *timers.INTENTS, *music.INTENTS,
}  # fmt: skip
_STEP = round(100 * VOLUME_STEP)  # per cent


class Skills:
    def __init__(self, language: str | None, stations: Sequence[str]) -> None:
        self._language = Language(language, _INTENTS, stations)
        self._language.understand("set a timer for five minutes")  # it builds its tables now
        self._host: Host | None = None
        self._timers = timers.TimerSkill(self._language)

    def attach(self, host: Host) -> None:
        self._host = host

    async def check(self) -> str:
        code = self._language.code
        return f"skills understand {code}" if code else "no skill understands pipeline.language"

    async def respond(self, question: Question) -> AsyncGenerator[str, None]:
        unfinished = self._timers.take_unfinished()
        for intent in await asyncio.to_thread(self._language.understand, question.text):
            if not self._host:
                break
            try:
                answer = await self._act(self._host, intent, unfinished, question)
            except VoicedError as error:
                raise BackendError(RESPOND, str(error)) from None
            if answer is not None:
                yield answer
                return
        raise Declined

    def expected(self) -> Phrases | None:
        if not self._host:
            return None
        timers = *self._host.timers.pending(), *self._host.timers.just_rang()
        unlikely = set() if self._timers.is_asking else {"Detail"}
        if self._host.hub.status.music.state is Player.IDLE:
            unlikely |= music.PLAYER_INTENTS if self._language.stations else music.INTENTS
        return self._language.phrases([timer.name.casefold() for timer in timers], unlikely)

    def cannot_help(self) -> str:
        return self._language.apology("no_intent")

    def timer_ended(self, timer: Timer, late: float) -> str:
        """A language with no words for it gets the name, and the time at which it ended."""
        slots = {"timer": timers.describe(timer), "late": math.ceil(late)}
        when = late and self._tell(
            "HassGetCurrentTime", time=local_time() - timedelta(seconds=late)
        )
        words = self._language.answer("TimerEnded", "late" if late else "default", **slots)
        return words or ", ".join(filter(None, [timer.name, when or ""]))

    async def _act(
        self, host: Host, intent: Intent, unfinished: Intent | None, question: Question
    ) -> str | None:
        """None if it cannot have meant that."""
        volume = round(100 * host.hub.status.volume)
        match intent.name:
            case "HassGetCurrentTime" | "HassGetCurrentDate":
                today = local_time()
                return self._tell(
                    intent.name, intent.response, time=today.time(), date=today.date()
                )
            case "HassNevermind":
                return ""
            case name if name in music.INTENTS:
                return await music.act(host, intent, self._language)
            case "Repeat":
                self._timers.await_detail(unfinished)
                return question.earlier[-1].answer if question.earlier else self._tell("Repeat")
            case "Volume":
                return self._tell("Volume", volume=volume)
            case "HassSetVolume" | "HassSetVolumeRelative":
                volume = _volume_after(intent, volume)
                await host.set_volume(volume / 100)
                return self._tell(intent.name, intent.response, **intent.words, volume=volume)
        return self._timers.act(host.timers, intent, unfinished)

    def _tell(self, intent: str, response: str = "default", **slots: object) -> str:
        return self._language.answer(intent, response, **slots) or ""


def _volume_after(intent: Intent, volume: int) -> int:
    if intent.name == "HassSetVolume":
        return int(intent.slots["volume_level"])
    said = intent.slots["volume_step"]
    step: float = {"up": _STEP, "down": -_STEP}.get(said, said)
    return round(min(100, max(volume + step, min(volume, _STEP))))  # no step ends in silence
