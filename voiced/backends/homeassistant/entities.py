"""How the satellite and its controls appear in Home Assistant."""

import re
import zlib
from collections.abc import Iterable
from typing import Any, get_args

from aioesphomeapi import MediaPlayerEntityFeature, VoiceAssistantFeature
from aioesphomeapi import api_pb2 as api

from voiced import __version__
from voiced.backends.homeassistant.identity import Identity
from voiced.backends.homeassistant.wake_words import WakeWords
from voiced.backends.protocol import Host
from voiced.events import Player, State
from voiced.hearing.wake import DEFAULT_SENSITIVITY
from voiced.hub import Status
from voiced.settings.schema import DULLEST, KEENEST, Mode

MUTE, SPEAKER, STATUS, BARGE_IN, TYPED_WORD, TYPED_SENSITIVITY = range(1, 7)


def hello(identity: Identity) -> Any:
    return api.HelloResponse(
        api_version_major=1, api_version_minor=12, server_info="voiced", name=identity.node
    )


def device_info(identity: Identity, name: str, area: str | None) -> Any:
    can = VoiceAssistantFeature
    return api.DeviceInfoResponse(
        name=identity.node,
        friendly_name=name,
        suggested_area=area,
        mac_address=bytes.fromhex(identity.mac).hex(":").upper(),
        manufacturer="voiced",
        model="Voice satellite",
        project_name="voiced.satellite",
        project_version=__version__,
        voice_assistant_feature_flags=(
            can.VOICE_ASSISTANT | can.API_AUDIO | can.TIMERS | can.ANNOUNCE | can.START_CONVERSATION
        ),
    )


def slider_key(word: str) -> int:
    return zlib.crc32(word.encode()) | 0x100


def listing(words: WakeWords) -> list[Any]:
    config = {"entity_category": api.ENTITY_CATEGORY_CONFIG}
    sliders = {slider_key(word): phrase for word, phrase in words.phrases().items()}
    return [
        api.ListEntitiesSwitchResponse(**_named(MUTE, "Mute"), icon="mdi:microphone-off"),
        _speaker(),
        api.ListEntitiesTextSensorResponse(
            **_named(STATUS, "Status"), entity_category=api.ENTITY_CATEGORY_DIAGNOSTIC
        ),
        api.ListEntitiesSelectResponse(
            **_named(BARGE_IN, "Barge-in"), **config, options=get_args(Mode)
        ),
        api.ListEntitiesTextResponse(
            **_named(TYPED_WORD, "Typed wake word"), **config, max_length=60
        ),
        *(
            api.ListEntitiesNumberResponse(
                **_named(key, f"{phrase} sensitivity"), **config, mode=api.NUMBER_MODE_SLIDER,
                min_value=DULLEST, max_value=KEENEST, step=0.05,
            )
            for key, phrase in (sliders | {TYPED_SENSITIVITY: "Typed wake word"}).items()
        ),
        api.ListEntitiesDoneResponse(),
    ]  # fmt: skip


def states(host: Host, words: Iterable[str]) -> list[Any]:
    status, settings = host.hub.status, host.preferences.settings
    typed = host.preferences.typed_word
    sliders = {slider_key(word): word for word in words} | {TYPED_SENSITIVITY: typed}
    player = {"state": _player_state(status), "volume": status.volume, "muted": not status.volume}
    return [
        api.SwitchStateResponse(key=MUTE, state=status.muted),
        api.MediaPlayerStateResponse(key=SPEAKER, **player),
        api.TextSensorStateResponse(key=STATUS, state=status.summary[:255]),
        api.SelectStateResponse(key=BARGE_IN, state=settings.barge_in.mode),
        api.TextStateResponse(key=TYPED_WORD, state=typed),
        *(
            api.NumberStateResponse(
                key=key,
                state=settings.wake.sensitivity.get(word, DEFAULT_SENSITIVITY),
                missing_state=not word,
            )
            for key, word in sliders.items()
        ),
    ]


def _speaker() -> Any:
    can = MediaPlayerEntityFeature
    features = (
        can.PLAY_MEDIA | can.BROWSE_MEDIA | can.MEDIA_ANNOUNCE | can.MEDIA_ENQUEUE
        | can.CLEAR_PLAYLIST | can.PLAY | can.PAUSE | can.STOP
        | can.VOLUME_SET | can.VOLUME_STEP | can.VOLUME_MUTE
    )  # fmt: skip
    # With no rate named, Home Assistant passes its speech on unconverted, and so at once. With no
    # format for music, it leaves that out of its proxy, which keeps only two URLs.
    wav = api.MediaPlayerSupportedFormat(
        format="wav", purpose=api.MEDIA_PLAYER_FORMAT_PURPOSE_ANNOUNCEMENT
    )
    return api.ListEntitiesMediaPlayerResponse(
        **_named(SPEAKER, "Speaker"), feature_flags=features, supported_formats=[wav]
    )


def _named(key: int, name: str) -> dict[str, Any]:
    return {"key": key, "name": name, "object_id": re.sub(r"\W+", "_", name.lower())}


def _player_state(status: Status) -> int:
    if status.music.state is Player.PAUSED:
        return int(api.MEDIA_PLAYER_STATE_PAUSED)
    is_sounding = status.music.state is Player.PLAYING or status.state is State.PLAYBACK
    return int(api.MEDIA_PLAYER_STATE_PLAYING if is_sounding else api.MEDIA_PLAYER_STATE_IDLE)
