"""Sounds what the person could not otherwise tell: a long wait, a failure, mute and unmute."""

import asyncio

from voiced.audio.mixer import Mixer
from voiced.audio.playback import Playback
from voiced.audio.sounds import Sounds
from voiced.events import Event, MuteChanged, Outcome, State, StateChanged, TurnDone
from voiced.hub import Status

_LONG_WAIT = 2.0


class Signals:
    def __init__(self, sounds: Sounds, mixer: Mixer, status: Status) -> None:
        self._sounds, self._mixer, self._status = sounds, mixer, status
        self._state = status.state
        self._wait: asyncio.TimerHandle | None = None
        self._playing: dict[str, Playback] = {}

    def on_event(self, event: Event) -> None:
        match event:
            case StateChanged(state):
                self._follow(state)
            case TurnDone(Outcome.ERROR | Outcome.TIMEOUT):
                self._play("error")
            case MuteChanged(muted):
                self._stop("mute", "unmute")
                self._play("mute" if muted else "unmute")

    def _follow(self, state: State) -> None:
        earlier, self._state = self._state, state
        if self._wait:
            self._wait.cancel()
        self._stop(*(["thinking"] if state is State.IDLE else self._playing))
        if (earlier, state) == (State.RECORDING, State.THINKING):
            self._wait = asyncio.get_running_loop().call_later(_LONG_WAIT, self._play, "thinking")

    def _play(self, name: str) -> None:
        has_speaker = self._status.capturing and self._mixer.present
        if has_speaker and (playback := self._sounds.prepare(name, self._mixer)):
            self._stop(name)
            self._playing[name] = playback
            self._mixer.start(playback)

    def _stop(self, *names: str) -> None:
        for name in self._playing.keys() & names:
            self._playing.pop(name).stop()
