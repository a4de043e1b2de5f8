"""Does what Home Assistant's entities ask."""

from typing import Any

from aioesphomeapi import api_pb2 as api

from voiced.audio.ffmpeg import Track
from voiced.backends.homeassistant import entities
from voiced.backends.homeassistant.wake_words import WakeWords
from voiced.backends.protocol import VOLUME_STEP, Host
from voiced.events import Player, State

_COMMANDS = {
    number: name.removeprefix("MEDIA_PLAYER_COMMAND_")
    for name, number in api.MediaPlayerCommand.items()
}


class Controls:
    def __init__(self, host: Host, words: WakeWords) -> None:
        self._host, self._words = host, words
        self._before_silence = 0.5

    async def obey(self, message: Any) -> None:
        host, preferences = self._host, self._host.preferences
        match message:
            case api.SwitchCommandRequest(key=entities.MUTE):
                await host.mute(message.state)
            case api.SelectCommandRequest(key=entities.BARGE_IN):
                await preferences.set_barge_in(message.state)
            case api.TextCommandRequest(key=entities.TYPED_WORD):
                await preferences.type_word(message.state)
            case api.NumberCommandRequest(key=key):
                words = {entities.slider_key(word): word for word in self._words.phrases()}
                if word := (words | {entities.TYPED_SENSITIVITY: preferences.typed_word}).get(key):
                    await preferences.set_sensitivity(word, round(message.state, 3))
            case api.VoiceAssistantSetConfiguration():
                await self._words.choose(message.active_wake_words)
            case api.VoiceAssistantTimerEventResponse(
                event_type=api.VOICE_ASSISTANT_TIMER_FINISHED
            ):
                await host.ring()
            case api.MediaPlayerCommandRequest(has_volume=True):
                await host.set_volume(message.volume)
            case api.MediaPlayerCommandRequest(has_media_url=True):
                is_queued = message.command == api.MEDIA_PLAYER_COMMAND_ENQUEUE
                start = host.music.enqueue if is_queued else host.music.play
                await start(Track.at(message.media_url))
            case api.MediaPlayerCommandRequest(has_command=True):
                await self._press(_COMMANDS.get(message.command, ""))

    async def _press(self, command: str) -> None:
        host, status = self._host, self._host.hub.status
        is_speaking = status.state is State.PLAYBACK
        match command:
            case "PLAY":
                host.music.pause(False)
            case "PAUSE" | "STOP" if is_speaking and status.music.state is Player.IDLE:
                host.stop()
            case "PAUSE":
                host.music.pause(True)
            case "TOGGLE":
                host.music.pause(status.music.state is Player.PLAYING)
            case "STOP":
                host.music.stop()
            case "CLEAR_PLAYLIST":
                host.music.clear_queue()
            case "VOLUME_UP":
                await host.set_volume(status.volume + VOLUME_STEP)
            case "VOLUME_DOWN":
                await host.set_volume(status.volume - VOLUME_STEP)
            case "MUTE" if status.volume:
                self._before_silence = status.volume
                await host.set_volume(0)
            case "UNMUTE" if not status.volume:
                await host.set_volume(self._before_silence)
