"""The settings: their names, types, ranges and defaults. docs/settings.md explains each."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Text = Annotated[str, Meta(min_length=1)]


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Audio(Section, frozen=True):
    device: Text | None = None
    output_device: Text | None = None
    channel: Annotated[int, Meta(ge=0, le=63)] | None = None


class Wake(Section, frozen=True):
    words: Annotated[tuple[Text, ...], Meta(min_length=1)] = ("alexa",)


class Listen(Section, frozen=True):
    seconds: Annotated[float, Meta(ge=0.5, le=120)] | None = None


class Backend(Section, frozen=True):
    kind: Literal["echo"] = "echo"
    timeout: Annotated[float, Meta(ge=1, le=600)] = 20.0


class Recordings(Section, frozen=True):
    dir: Text | None = None
    max_mb: Annotated[float, Meta(gt=0, le=1e6)] = 200.0


class Log(Section, frozen=True):
    transcripts: bool = False


class Settings(Section, frozen=True):
    audio: Audio = Audio()
    wake: Wake = Wake()
    listen: Listen = Listen()
    backend: Backend = Backend()
    recordings: Recordings = Recordings()
    log: Log = Log()
