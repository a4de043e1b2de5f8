"""Puts the parts together. This is the only place that picks implementations."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any

from voiced import __version__
from voiced.audio.archive import Archive
from voiced.audio.capture import Microphone
from voiced.audio.card import Card
from voiced.audio.frames import decibels
from voiced.audio.mixer import Mixer
from voiced.audio.sounds import Sounds
from voiced.backends.command import Command
from voiced.backends.echo import Echo
from voiced.backends.protocol import Backend, Events, Speaks, Timer
from voiced.daemon.alarm import Alarm
from voiced.daemon.music import Music
from voiced.daemon.preferences import Preferences
from voiced.daemon.signals import Signals
from voiced.daemon.supervisor import Supervisor
from voiced.daemon.timers import Timers
from voiced.errors import VoicedError
from voiced.events import Emit, Event, Outcome, Problem, Started, State, Trouble, VolumeChanged
from voiced.files import state_folder
from voiced.hearing.completion import CompletionModel
from voiced.hearing.ears import Ears
from voiced.hub import Hub
from voiced.models.loaded import OnDemand, wake_models
from voiced.models.store import REPAIR
from voiced.service.entries import turn_fields
from voiced.settings.schema import Settings
from voiced.tasks import now, running
from voiced.turn.commands import Announce, Commands, Wake
from voiced.turn.machine import Machine

_MUTED = "the microphone is muted: `voiced ctl unmute` opens it"


def make_backend(settings: Settings, emit: Emit) -> Backend:
    match settings.backend.kind:
        case "echo":
            return Echo()
        case "command":
            return Command(settings.backend.command)
        case "pipeline":
            from voiced.backends.pipeline import Pipeline

            return Pipeline(settings, emit)
        case "homeassistant":
            from voiced.backends.homeassistant import HomeAssistant

            return HomeAssistant(settings.homeassistant, state_folder())


class Daemon:
    """Its public methods are what back ends and the control socket may ask of it."""

    def __init__(
        self,
        settings: Settings,
        card: Card,
        hub: Hub,
        backend: Backend | None = None,
        folder: Path | None = None,
        reread: Callable[[], Settings] | None = None,
    ) -> None:
        """It keeps its state in `folder`."""
        self.hub, self._card, self._reread = hub, card, reread or (lambda: settings)
        self.microphone, self.mixer = Microphone(hub.emit), Mixer(hub.emit)
        in_background = partial(asyncio.get_running_loop().run_in_executor, None)
        self.turn_model = OnDemand("smart_turn")
        completion = CompletionModel(self.turn_model, in_background, hub.emit)
        self._models = models = wake_models(settings.wake.words)
        self._opened_words: Sequence[str] | None = settings.wake.words
        if models.lack:
            hub.emit(Problem(Trouble.MODEL_UNUSABLE, models.lack, REPAIR))
        self.ears = Ears(settings, models, completion, in_background, hub.emit)
        self.archive = Archive(settings.recordings, hub.emit)
        self.backend = backend or make_backend(settings, hub.emit)
        self._commands = Commands(hub.status)
        sounds = Sounds(settings.sounds)
        self._signals = Signals(sounds, self.mixer, hub.status)
        self._alarm = Alarm(self._commands, sounds, hub.emit)
        self.timers = Timers(folder and folder / "timers.json", self._ring_for, hub.emit)
        self.music = Music(settings.music.stations, self.mixer, hub)
        self.preferences = Preferences(settings, folder, hub, self._configure)
        self.machine = Machine(
            lambda: self.preferences.settings, hub, self._commands, self.microphone,
            self.mixer, self.ears, self.backend, self.archive, sounds,
        )  # fmt: skip
        self._supervisor = Supervisor(card, self.microphone, self.mixer, self.machine, hub)
        self._started = (now(), time.process_time())

    async def run(self, *, wait_for_device: bool = True) -> None:
        """Run until cancelled. The caller closes the card."""
        with self.hub.subscribe(self._on_event):
            self.preferences.restore()
            async with (
                running(self.music.run()),
                running(self.backend.serve(self)),
                running(self.timers.run()),
            ):
                await self._supervisor.run(wait_for_device)

    def progress(self) -> int:
        """Grows for as long as frames are consumed or the search for a device goes on."""
        return self.machine.frames_taken + self._supervisor.searches

    def report(self) -> dict[str, Any]:
        status, uptime = self.hub.status, now() - self._started[0]
        cpu = (time.process_time() - self._started[1]) / max(uptime, 1)
        hearing = status.capturing and not status.muted
        return {
            "summary": status.summary,
            "state": status.state,
            "capturing": status.capturing,
            "muted": status.muted,
            "volume": status.volume,
            "music": {"state": status.music.state, "source": status.music.source},
            "wake_words": list(status.words),
            "device": status.device,
            "speaker": status.speaker,
            "fix": status.device_fix,
            "formats": self._card.formats,
            "echo_delay": status.echo_delay,
            "problems": status.problems,
            "level_db": round(decibels(self.ears.level if hearing else 0), 1),
            "counters": {"frames": self.machine.frames_taken, **status.counters},
            "last_turn": status.last_turn and turn_fields(status.last_turn),
            "uptime": round(uptime),
            "cpu_percent": round(100 * cpu, 1),
            "version": __version__,
        }

    def wake(self) -> None:
        self._require_device()
        self._require_unmuted()
        self._commands.send(Wake())

    def stop(self) -> None:
        """The turn, or with none, the music."""
        if self.hub.status.state is State.IDLE:
            self._alarm.dismiss()  # one that waits to retry
            self.music.stop()
        self._commands.stop()

    def mute(self, muted: bool) -> Awaitable[None]:
        return self.preferences.change(muted=muted)

    def set_volume(self, volume: float) -> Awaitable[None]:
        return self.preferences.change(volume=round(min(1.0, max(0.0, volume)), 3))

    async def announce(self, events: Events) -> Outcome:
        """Play `events` when the machine is next idle. Cancelling this withdraws them."""
        self._require_device()
        return await self._commands.announce(Announce(events))

    async def ring(self) -> None:
        await self._alarm.ring()

    @asynccontextmanager
    async def lend(self, to: str) -> AsyncIterator[None]:
        """Let a command have the card, then take up the profile or the word that it has saved."""

        async def recall_on_mute() -> None:
            await self.hub.until(lambda status: status.muted)
            raise VoicedError(_MUTED)

        self._require_unmuted()
        self._commands.stop()
        async with self._supervisor.lend(to), running(recall_on_mute()):
            yield
            try:
                self._opened_words = None  # the borrower may have learnt a spelling
                self.preferences.adopt(self._reread())
            except VoicedError as error:
                self.hub.emit(Problem(Trouble.PROFILE_IGNORED, str(error)))

    async def _ring_for(self, timer: Timer, late: float) -> None:
        speaker = self.backend if isinstance(self.backend, Speaks) else None
        await self._alarm.ring(speaker.tell_of(timer, late) if speaker else None)

    def _configure(self, settings: Settings) -> None:
        """Opening models holds up the loop, so it is done only for other words, or learnt ones."""
        words = settings.wake.words
        if words != self._opened_words:
            self._models, self._opened_words = wake_models(words), words
        self.ears.configure(settings, self._models)

    def _on_event(self, event: Event) -> None:
        if isinstance(event, VolumeChanged):
            self.mixer.volume = event.volume**2  # so that equal steps sound about equal
        elif isinstance(event, Started):
            self.preferences.check_profile(event.device)
        self._commands.on_event(event)
        self._signals.on_event(event)

    def _require_device(self) -> None:
        if not self.hub.status.capturing:
            raise VoicedError(f"there is no sound device. {self.hub.status.summary}")

    def _require_unmuted(self) -> None:
        if self.hub.status.muted:
            raise VoicedError(_MUTED)
