"""The settings: their names, types, ranges and defaults. docs/settings.md explains each."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct

Text = Annotated[str, Meta(min_length=1, pattern=r"^[^\x00]*$")]
Name = Annotated[str, Meta(pattern=r"^\w[\w -]{0,63}$", description="letters, digits, - and _")]
Command = tuple[Annotated[str, Meta(pattern=r"^[^\x00]*$")], ...]
_HOST = r"([\w.-]+|\[[\da-fA-F:]+\])"
_PORT = r":([1-9]\d{0,3}|[1-5]\d{4}|6[0-4]\d{3}|65[0-4]\d\d|655[0-2]\d|6553[0-5])"
_WEB = rf"https?://{_HOST}({_PORT})?(/[^?#\s]*)?"
_PLAIN_URL = "an http or https URL with no password or query in it"
SpeechAddress = Annotated[
    str,
    Meta(
        pattern=rf"^(local|tcp://{_HOST}{_PORT}/?|unix:///.+|{_WEB})\Z",
        description=f'"local", tcp://HOST:PORT, unix:///PATH, or {_PLAIN_URL}',
    ),
]
ChatAddress = Annotated[
    str, Meta(pattern=rf"^(none|{_WEB})\Z", description=f'"none", or {_PLAIN_URL}')
]
ListenAddress = Annotated[
    str, Meta(pattern=rf"^{_HOST}{_PORT}$", description="HOST:PORT, such as 0.0.0.0:6053")
]
Key = Annotated[str, Meta(pattern=r"^[A-Za-z\d+/]{43}=$", description="32 bytes in base64")]
Mode = Literal["off", "wake", "speech", "level"]
DULLEST, KEENEST = 0.05, 0.95
Sensitivity = Annotated[float, Meta(ge=DULLEST, le=KEENEST)]
KEY_FILES = ("key_file", "stt_key_file", "tts_key_file")  # under [pipeline]


def language_family(language: str | None) -> str:
    """ "pt" for "pt-BR", and English for none."""
    return re.split(r"[-_]", language or "en")[0].lower()


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Audio(Section, frozen=True):
    device: Text | None = None
    output_device: Text | None = None
    channel: Annotated[int, Meta(ge=0, le=63)] | None = None
    gain_db: Annotated[float, Meta(ge=-20, le=30)] = 0.0
    echo_tail: Annotated[float, Meta(ge=0, le=2)] = 0.25


class Wake(Section, frozen=True):
    words: Annotated[tuple[Text, ...], Meta(min_length=1)] = ("alexa",)
    sensitivity: dict[str, Sensitivity] = {}
    trigger: Literal["word", "speech", "manual"] = "word"


class Listen(Section, frozen=True):
    seconds: Annotated[float, Meta(ge=0.5, le=120)] | None = None
    patience: Annotated[float, Meta(ge=0.4, le=10)] = 1.1
    longest: Annotated[float, Meta(ge=1, le=120)] = 15.0
    follow_ups: Annotated[int, Meta(ge=0, le=20)] = 3


class BargeIn(Section, frozen=True):
    mode: Mode = "off"
    level: Annotated[float, Meta(gt=0, le=1)] = 0.12
    cancel_echo: bool = True
    stop_words: tuple[Text, ...] = ("stop", "cancel")


class Backend(Section, frozen=True):
    kind: Literal["echo", "command", "pipeline", "homeassistant"] = "echo"
    command: Command = ()
    timeout: Annotated[float, Meta(ge=1, le=600)] = 20.0


class Pipeline(Section, frozen=True):
    stt: SpeechAddress = "tcp://127.0.0.1:10300"
    stt_model: Text = "whisper-1"
    stt_key_file: Text | None = None
    language: Text | None = None
    tts: SpeechAddress = "tcp://127.0.0.1:10200"
    tts_model: Text = "tts-1"
    tts_key_file: Text | None = None
    voice: Text | None = None
    chat_url: ChatAddress = "http://127.0.0.1:8080/v1"
    model: Text = "default"
    key_file: Text | None = None
    prompt: Text = (
        "You are a voice assistant, and your words are read aloud. "
        "Answer in one to three short sentences, with no lists or formatting."
    )
    command: Command = ()


class HomeAssistant(Section, frozen=True):
    key: Key | None = None
    listen: ListenAddress = "0.0.0.0:6053"
    advertise: bool = True
    name: Annotated[str, Meta(min_length=1, max_length=60)] | None = None
    area: Annotated[str, Meta(min_length=1, max_length=60)] | None = None


class Sounds(Section, frozen=True):
    wake: Text | None = None
    thinking: Text | None = None
    error: Text | None = None
    alarm: Text | None = None
    mute: Text | None = None
    unmute: Text | None = None


class Music(Section, frozen=True):
    stations: dict[Text, Text] = {}


class Recordings(Section, frozen=True):
    dir: Text | None = None
    max_mb: Annotated[float, Meta(gt=0, le=1e6)] = 200.0


class Log(Section, frozen=True):
    transcripts: bool = False


class Settings(Section, frozen=True):
    profile: Name | None = None
    audio: Audio = Audio()
    wake: Wake = Wake()
    listen: Listen = Listen()
    barge_in: BargeIn = BargeIn()
    backend: Backend = Backend()
    pipeline: Pipeline = Pipeline()
    homeassistant: HomeAssistant = HomeAssistant()
    sounds: Sounds = Sounds()
    music: Music = Music()
    recordings: Recordings = Recordings()
    log: Log = Log()
