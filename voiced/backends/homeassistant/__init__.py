"""An Assist satellite for Home Assistant, over ESPHome's native API."""

import asyncio
import base64
import socket
from collections.abc import AsyncIterator, Awaitable
from contextlib import AsyncExitStack, aclosing
from pathlib import Path
from typing import Any

from aioesphomeapi import api_pb2 as api

from voiced.audio.frames import Sound
from voiced.backends.homeassistant import discovery, entities, media
from voiced.backends.homeassistant.assist import STAGE, Assist
from voiced.backends.homeassistant.controls import Controls
from voiced.backends.homeassistant.identity import load_identity
from voiced.backends.homeassistant.server import Server, Session
from voiced.backends.homeassistant.wake_words import WakeWords
from voiced.backends.protocol import (
    Backend,
    BackendError,
    Events,
    FollowUp,
    Host,
    NotPlayed,
    Request,
    Stage,
)
from voiced.errors import VoicedError
from voiced.events import (
    BackendAway,
    Event,
    Mended,
    Outcome,
    Part,
    Problem,
    State,
    Trouble,
    TurnDone,
)
from voiced.settings import schema
from voiced.tasks import running

_TIME_TO_ANSWER = 4.0  # it waits for five seconds
_NOT_CONNECTED = "Home Assistant is not connected"


class HomeAssistant(Backend):
    def __init__(self, settings: schema.HomeAssistant, state_folder: Path) -> None:
        self._settings = settings
        self._name = settings.name or f"voiced on {socket.gethostname()}"
        host, _, port = settings.listen.rpartition(":")
        self._address = host.strip("[]"), int(port)
        self._identity = load_identity(state_folder / "homeassistant.json", settings.key)
        self._subscribers: list[Assist] = []
        self._watchers: dict[Session, list[Any]] = {}  # and the states that each was last sent
        self._senders: dict[asyncio.Task[None], Session] = {}
        self._announcing = 0

    @property
    def _assist(self) -> Assist | None:
        """The newest, since one before it may be a Home Assistant that has been restarted."""
        return self._subscribers[-1] if self._subscribers else None

    async def serve(self, host: Host) -> None:
        self._host, self._emit = host, host.hub.emit
        self._words = WakeWords(host.preferences)
        self._controls = Controls(host, self._words)
        self._listed = list(self._words.phrases())
        server = Server(self._identity, self._on_message, self._on_close, self._emit)
        async with AsyncExitStack() as stack:
            stack.enter_context(host.hub.subscribe(self._on_daemon_event))
            await stack.enter_async_context(server.listening(*self._address))
            if self._settings.advertise:
                advertising = discovery.advertise(
                    self._identity, self._name, *self._address, self._emit
                )
                await stack.enter_async_context(running(advertising))
            self._errands = await stack.enter_async_context(asyncio.TaskGroup())
            self._emit(BackendAway(_NOT_CONNECTED, "see `voiced ctl pair`"))
            await asyncio.Event().wait()

    async def check(self) -> str:
        if self._assist is None:
            raise VoicedError(f"{_NOT_CONNECTED}; `voiced ctl pair` shows how to add voiced to it")
        return "Home Assistant is connected"

    def pairing(self) -> dict[str, Any]:
        host, port = self._address
        key = base64.b64encode(self._identity.key).decode()
        return {"name": self._name, "hosts": discovery.addresses(host), "port": port, "key": key}

    async def converse(self, request: Request) -> Events:
        yield Stage(STAGE)
        if self._assist is None:
            raise BackendError(STAGE, _NOT_CONNECTED)
        async with aclosing(
            self._assist.converse(request, self._words.phrase_of(request.word))
        ) as events:
            async for event in events:
                yield event

    def _on_message(self, session: Session, message: Any) -> None:
        match message:
            case api.HelloRequest():
                session.send(entities.hello(self._identity))
            case api.AuthenticationRequest():
                session.send(api.AuthenticationResponse())
            case api.DeviceInfoRequest():
                session.send(entities.device_info(self._identity, self._name, self._settings.area))
            case api.ListEntitiesRequest():
                self._listed = list(self._words.phrases())
                for entity in entities.listing(self._words):
                    session.send(entity)
            case api.SubscribeStatesRequest():
                self._watchers[session] = []
                self._publish_states()
            case api.VoiceAssistantConfigurationRequest():
                self._words.note_offers(message.external_wake_words)
                self._run(self._tell_words(session), session)
            case api.SubscribeVoiceAssistantRequest(subscribe=True):
                self._subscribe(session)
            case api.SubscribeVoiceAssistantRequest():
                self._unsubscribe(session)
            case (
                api.VoiceAssistantResponse()
                | api.VoiceAssistantEventResponse()
                | api.PingResponse()
            ):
                if assist := self._assist_of(session):
                    assist.receive(message)
            case api.VoiceAssistantAnnounceRequest():
                self._run(self._announce(session, message), session)
            case api.MediaPlayerCommandRequest(has_media_url=True, announcement=True):
                self._run(self._play([message.media_url]), session)
            case _:
                self._run(self._controls.obey(message))

    async def _tell_words(self, session: Session) -> None:
        await self._words.settled(_TIME_TO_ANSWER)
        session.send(self._words.configuration())

    async def _announce(self, session: Session, message: Any) -> None:
        urls, outcome = [message.preannounce_media_id, message.media_id], None
        assist = self._assist_of(session)
        runs = assist.runs if assist else 0
        self._announcing += 1
        try:
            outcome = await self._play([*filter(None, urls)], message.start_conversation)
        except VoicedError as error:
            self._emit(Problem(Trouble.COMMAND_FAILED, str(error)))
        finally:
            self._announcing -= 1
            session.send(api.VoiceAssistantAnnounceFinished(success=outcome is Outcome.OK))
        if assist and message.start_conversation:
            await self._host.hub.until(lambda s: s.state not in (State.BEEPING, State.RECORDING))
            await assist.leave_unanswered(runs)

    async def _play(self, urls: list[str], then_listen: bool = False) -> Outcome:
        async with media.fetching(urls) as sounds:
            return await self._host.announce(_playing(sounds, then_listen))

    def _run(self, errand: Awaitable[object], sender: Session | None = None) -> None:
        """An errand with a `sender` is withdrawn when that goes."""

        async def run() -> None:
            try:
                await errand
            except NotPlayed:
                pass
            except VoicedError as error:
                self._emit(Problem(Trouble.COMMAND_FAILED, str(error)))
                for known in self._watchers.values():  # its control shows what was refused
                    known.clear()
            self._publish_states()

        task = self._errands.create_task(run())
        if sender:
            self._senders[task] = sender
            task.add_done_callback(self._senders.pop)

    def _on_daemon_event(self, event: Event) -> None:
        # Home Assistant shows "responding" until it hears this. But it would take it for the end
        # of an announcement that is still waiting.
        if isinstance(event, TurnDone) and event.was_request and not self._announcing:
            for assist in self._subscribers:
                assist.session.send(api.VoiceAssistantAnnounceFinished(success=True))
        self._publish_states()

    def _publish_states(self) -> None:
        states = entities.states(self._host, self._listed)
        for session, known in list(self._watchers.items()):
            for state in states:
                if state not in known:
                    session.send(state)
            known[:] = states

    def _assist_of(self, session: Session) -> Assist | None:
        return next((each for each in self._subscribers if each.session is session), None)

    def _subscribe(self, session: Session) -> None:
        if not self._assist_of(session):
            self._subscribers.append(Assist(session, self._emit))
            if len(self._subscribers) == 1:
                self._emit(Mended(Part.BACKEND))

    def _unsubscribe(self, session: Session) -> None:
        if assist := self._assist_of(session):
            self._subscribers.remove(assist)
            assist.receive(None)
            if not self._subscribers:
                self._emit(BackendAway(_NOT_CONNECTED, was_here=True))

    def _on_close(self, session: Session) -> None:
        self._watchers.pop(session, None)
        for errand in [task for task in self._senders if self._senders[task] is session]:
            errand.cancel()
        self._unsubscribe(session)


async def _playing(sounds: AsyncIterator[Sound], then_listen: bool) -> Events:
    yield Stage(media.STAGE)
    async for sound in sounds:
        yield sound
    if then_listen:
        yield FollowUp()
