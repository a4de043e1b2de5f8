"""Speech to text, then a script, a skill or a chat model, then text to speech."""

import asyncio
import math
import re
from collections import deque
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from importlib import import_module
from types import ModuleType

from voiced.backends.pipeline.reply import Reader
from voiced.backends.pipeline.script import Script
from voiced.backends.pipeline.sentences import is_question
from voiced.backends.pipeline.skills import Skills
from voiced.backends.pipeline.stages import (
    RESPOND,
    SYNTHESIZE,
    TRANSCRIBE,
    Declined,
    Exchange,
    Part,
    Question,
    Responder,
    Synthesizer,
    Transcriber,
)
from voiced.backends.protocol import (
    Backend,
    BackendError,
    Events,
    FollowUp,
    Host,
    Request,
    Sentence,
    Stage,
    Timer,
    Transcript,
    Unfit,
)
from voiced.errors import VoicedError
from voiced.events import Emit
from voiced.settings.schema import Settings
from voiced.tasks import now

_HISTORY, _HISTORY_SECONDS = 5, 300.0
_CHECK_SECONDS = 15.0
_ONLY_SOUNDS = re.compile(r"(?>\[[^]]*\]|\([^)]*\)|\*[^*]*\*|<[^>]*>|\uff08.*?\uff09|\W)*+")


class Pipeline(Backend):
    def __init__(self, settings: Settings, emit: Emit) -> None:
        pipeline = settings.pipeline
        self._transcriber: Transcriber = _home_of(pipeline.stt).Transcriber(settings, emit)
        self._synthesizer: Synthesizer = _home_of(pipeline.tts).Synthesizer(settings, emit)
        self._skills = Skills(pipeline.language, list(settings.music.stations))
        self._responders: list[Responder] = [self._skills]
        if pipeline.command:
            self._responders.insert(0, Script(pipeline.command))
        if pipeline.chat_url != "none":
            from voiced.backends.pipeline.chat import Chat

            self._responders.append(Chat(settings, emit))
        self._reader = Reader()
        self._history: deque[Exchange] = deque(maxlen=_HISTORY)
        self._last_spoke = -math.inf
        self._responder: Responder | None = None  # of the turn that is under way
        self._word_awaiting_answer: str | None = None

    async def serve(self, host: Host) -> None:
        self._skills.attach(host)

    async def check(self) -> str:
        stages = [TRANSCRIBE, *(RESPOND for _ in self._responders), SYNTHESIZE]
        parts: list[Part] = [self._transcriber, *self._responders, self._synthesizer]
        results = await asyncio.gather(*map(_checked, stages, parts))
        if faults := [result for result in results if isinstance(result, VoicedError)]:
            raise Unfit(faults)
        return "; ".join(map(str, results))

    async def converse(self, request: Request) -> Events:
        word, self._word_awaiting_answer = request.word or self._word_awaiting_answer, None
        yield Stage(TRANSCRIBE)
        heard = ""
        async with aclosing(self._transcripts(request)) as transcripts:
            async for transcript in transcripts:
                heard = transcript.text
                yield transcript  # the reader may stop here, before anything has been acted on
        if not heard:
            return
        yield Stage(RESPOND)
        if now() - self._last_spoke > _HISTORY_SECONDS:
            self._history.clear()
        said: list[str] = []
        pieces = self._respond(Question(heard, word, tuple(self._history)))
        try:
            async with aclosing(self._speak(pieces, self._reader)) as events:
                async for event in events:
                    said += [event.text] if isinstance(event, Sentence) else []
                    yield event
        finally:
            if said:  # also if it was interrupted: the next question may be about it
                self._history.append(Exchange(heard, " ".join(said), self._responder))
                self._last_spoke = now()
        if said and is_question(said[-1]):
            self._word_awaiting_answer = word
            yield FollowUp()

    async def transcribe(self, request: Request) -> str:
        return [transcript.text async for transcript in self._transcripts(request)][-1]

    def say(self, text: str) -> Events:
        async def pieces() -> AsyncGenerator[str, None]:
            yield text

        return self._speak(pieces(), Reader())

    def tell_of(self, timer: Timer, late: float) -> Events:
        return self.say(self._skills.timer_ended(timer, late))

    async def _transcripts(self, request: Request) -> AsyncGenerator[Transcript, None]:
        """Recognisers describe what is not speech, as in [BLANK_AUDIO]."""
        async with aclosing(
            self._transcriber.transcribe(request, self._skills.expected)
        ) as transcripts:
            async for each in transcripts:
                yield Transcript("", each.final) if _ONLY_SOUNDS.fullmatch(each.text) else each

    async def _respond(self, question: Question) -> AsyncGenerator[str, None]:
        for self._responder in self._responders:  # noqa: B020
            with suppress(Declined):
                async with aclosing(self._responder.respond(question)) as pieces:
                    async for piece in pieces:
                        yield piece
                return
        self._responder = None
        yield self._skills.cannot_help()

    async def _speak(self, pieces: AsyncGenerator[str, None], reader: Reader) -> Events:
        async with aclosing(pieces), aclosing(reader.sentences(pieces)) as sentences:
            async for sentence in sentences:
                yield Sentence(sentence)
                yield Stage(SYNTHESIZE)
                async with aclosing(self._synthesizer.synthesize(sentence)) as sounds:
                    async for sound in sounds:
                        yield sound
                yield Stage(RESPOND)


def _home_of(address: str) -> ModuleType:
    """Each has a `Transcriber` and a `Synthesizer`, and libraries that the others do not need."""
    name = "web_speech" if address.startswith("http") else "wyoming" if ":" in address else "local"
    return import_module(f"{__name__}.{name}")


async def _checked(stage: str, part: Part) -> str | VoicedError:
    try:
        async with asyncio.timeout(_CHECK_SECONDS):
            return await part.check()
    except BackendError as error:
        return VoicedError(str(error), error.fix)
    except TimeoutError:
        return VoicedError(f"{stage}: its server does not answer", "see that server's log")
