"""What may be shown of the settings. People paste it into bug reports.

A key can be put anywhere that takes free text, so only what is known to be no secret is shown.
"""

import os
import re
from collections.abc import Sequence

from msgspec.structs import replace

from voiced.settings.schema import KEY_FILES, Music, Settings

_HIDDEN = "(hidden)"


def redacted(settings: Settings) -> Settings:
    backend, pipeline, home = settings.backend, settings.pipeline, settings.homeassistant
    keys = {key: _file_or_hidden(path) for key in KEY_FILES if (path := getattr(pipeline, key))}
    return replace(
        settings,
        backend=replace(backend, command=_command(backend.command)),
        pipeline=replace(pipeline, command=_command(pipeline.command), **keys),
        homeassistant=replace(home, key=home.key and _HIDDEN),
        music=Music({name: _station(place) for name, place in settings.music.stations.items()}),
    )


def program_name(argv: Sequence[str]) -> str:
    """People also write a whole shell command there."""
    if re.fullmatch(r"[\w./+-]*", argv[0]) or os.path.lexists(argv[0]):
        return argv[0]
    return "the command's first item"


def _command(argv: Sequence[str]) -> tuple[str, ...]:
    option = re.compile(r"-[a-zA-Z]|--[a-z-]+")
    arguments = (item if option.fullmatch(item) else _file_or_hidden(item) for item in argv[1:])
    return (argv[0] if program_name(argv) == argv[0] else _HIDDEN, *arguments) if argv else ()


def _station(place: str) -> str:
    """A token can be in a URL's path too."""
    if place.startswith("/"):
        return _file_or_hidden(place)
    server = re.fullmatch(r"(\w+://)(?:[^/]*@)?([^/?#@]+)[^@]*", place)
    return f"{server[1]}{server[2]}/{_HIDDEN}" if server else _HIDDEN


def _file_or_hidden(text: str) -> str:
    return text if os.path.lexists(text) else _HIDDEN
