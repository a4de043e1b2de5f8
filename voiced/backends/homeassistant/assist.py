"""One run of Home Assistant's Assist pipeline, seen as a back end's events."""

import asyncio
from contextlib import aclosing, suppress
from typing import Any

from aioesphomeapi import api_pb2 as api

from voiced.audio.frames import FRAME, to_pcm16
from voiced.backends.homeassistant import media
from voiced.backends.homeassistant.server import Session
from voiced.backends.protocol import (
    BackendError,
    Event,
    Events,
    FollowUp,
    Request,
    Sentence,
    SpeechEnded,
    Stage,
    Transcript,
)
from voiced.events import BackendDeclined, Emit
from voiced.tasks import running

STAGE = "homeassistant"
_START_DEADLINE = 3.0
_USE_VAD = 1
_NOT_FAULTS = ("duplicate_wake_up_detected", "stt-no-text-recognized")


class Assist:
    """Events carry no run id. So a run ignores all that comes before its RUN_START."""

    def __init__(self, session: Session, emit: Emit) -> None:
        self.session, self._emit = session, emit
        self._inbox: asyncio.Queue[Any] | None = None
        self._pongs_awaited = 0
        self._one_at_a_time = asyncio.Lock()
        self.runs = 0
        """That Home Assistant has begun, and so is sure to end."""

    def receive(self, message: Any) -> None:
        """None means that the connection has gone."""
        if isinstance(message, api.VoiceAssistantEventResponse):
            self.runs += message.event_type == api.VOICE_ASSISTANT_RUN_START
        if isinstance(message, api.PingResponse):
            self._pongs_awaited = max(0, self._pongs_awaited - 1)
        elif self._inbox and (message is None or not self._pongs_awaited):
            self._inbox.put_nowait(message)

    async def converse(self, request: Request, phrase: str) -> Events:
        async with self._one_at_a_time, aclosing(self._run(request, phrase)) as events:
            async for event in events:
                yield event

    async def leave_unanswered(self, runs: int) -> None:
        """Only a run's end releases `ask_question`. So begin one, unless `runs` have grown."""
        with suppress(BackendError, TimeoutError):
            async with self._one_at_a_time, asyncio.timeout(_START_DEADLINE):
                if self.runs == runs:
                    async with aclosing(self._run(Request(), "")) as events:
                        await anext(events, None)

    async def _run(self, request: Request, phrase: str) -> Events:
        run, self._inbox = _Run(self._emit), (inbox := asyncio.Queue[Any]())
        self.session.send(
            api.VoiceAssistantRequest(start=True, flags=_USE_VAD, wake_word_phrase=phrase)
        )
        try:
            async with running(self._send_speech(request, run)):
                while not run.ended:
                    for item in run.interpret(await _next_message(inbox, run)):
                        if not isinstance(item, str):
                            yield item
                            continue
                        async with aclosing(media.fetch(item)) as sounds:
                            async for sound in sounds:
                                yield sound
        finally:
            self._inbox = None
            if not run.ended:
                self.session.send(api.VoiceAssistantRequest(start=False))
            if not (run.ended or run.started):
                # Its RUN_START may be on the way, but cannot come after the answer to this.
                self.session.send(api.PingRequest())
                self._pongs_awaited += 1

    async def _send_speech(self, request: Request, run: "_Run") -> None:
        await run.accepted.wait()
        async for samples in request.stream():
            for start in range(0, len(samples), FRAME):
                self.session.send(api.VoiceAssistantAudio(data=to_pcm16(samples[start:][:FRAME])))
        self.session.send(api.VoiceAssistantAudio(end=True))


async def _next_message(inbox: asyncio.Queue[Any], run: "_Run") -> Any:
    patient = run.started or (run.accepted.is_set() and not run.perhaps_intercepted)
    try:
        async with asyncio.timeout(None if patient else _START_DEADLINE):
            message = await inbox.get()
    except TimeoutError:
        if not run.perhaps_intercepted:
            raise BackendError(STAGE, "Home Assistant does not answer") from None
        run.ended = True
        return None
    if message is None:
        raise BackendError(STAGE, "Home Assistant has disconnected")
    return message


class _Run:
    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self.accepted = asyncio.Event()
        self.started = self.ended = False
        self.perhaps_intercepted = False
        """The set-up wizard answers a wake word with RUN_END alone. So does an older run."""
        self._url = ""
        self._playing = False

    def interpret(self, message: Any) -> list[Event | str]:
        """The events that `message` stands for. A string is a URL to play."""
        match message:
            case api.VoiceAssistantResponse(error=True):
                raise BackendError(STAGE, "Home Assistant refused the request")
            case api.VoiceAssistantResponse():
                self.accepted.set()
            case api.VoiceAssistantEventResponse():
                name = _NAMES.get(message.event_type, "")
                self.started |= name == "RUN_START"
                self.perhaps_intercepted |= name == "RUN_END"
                if self.started:
                    return self._on_event(name, {item.name: item.value for item in message.data})
        return []

    def _on_event(self, name: str, data: dict[str, str]) -> list[Event | str]:
        self._url = data.get("url", self._url)
        match name:
            case "RUN_START":
                self.accepted.set()
                return [Stage("transcribe")]
            case "STT_VAD_END":
                return [SpeechEnded()]
            case "STT_END":
                return [Transcript(data.get("text", "").strip(), final=True), Stage("respond")]
            case "INTENT_END" if data.get("continue_conversation") == "1":
                return [FollowUp()]
            case "TTS_START":
                return [Sentence(data.get("text", ""))]
            case "INTENT_PROGRESS" if data.get("tts_start_streaming") != "1":
                pass
            case "INTENT_PROGRESS" | "TTS_END" if self._url and not self._playing:
                self._playing = True
                return [Stage("synthesize"), self._url]
            case "ERROR":
                self.ended = True
                if (code := data.get("code", "an error")) not in _NOT_FAULTS:
                    raise BackendError(STAGE, f"it reported {code}", data.get("message"))
                self._emit(BackendDeclined(code))
            case "RUN_END":
                self.ended = True
        return []


_NAMES = {n: name.removeprefix("VOICE_ASSISTANT_") for name, n in api.VoiceAssistantEvent.items()}
