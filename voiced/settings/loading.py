"""Layers the room profile, the settings files and `--set` into one validated `Settings`."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import msgspec
from msgspec import inspect

from voiced.errors import VoicedError
from voiced.files import read_toml, xdg
from voiced.models.catalogue import name_of, stock_words
from voiced.settings import profiles
from voiced.settings.schema import KEY_FILES, Settings

Table: TypeAlias = dict[str, Any]

SYSTEM_FILE = Path("/etc/voiced/config.toml")
_PATHS = [("recordings", "dir"), *(("pipeline", key) for key in KEY_FILES)]
_HINTS: dict[type, str] = {
    inspect.VarTupleType: """; write ["a", "b"], and in a shell put it all in single quotes""",
    inspect.BoolType: "; write true or false",
    inspect.StrType: "; put it in double quotes",
    inspect.DictType: "; name each entry, as in wake.sensitivity.alexa = 0.6",
}
_COMMANDS = ["backend", "pipeline"]


def files_in_force(chosen: Path | None) -> list[Path]:
    if chosen:
        return [chosen]
    usual = [SYSTEM_FILE, xdg("XDG_CONFIG_HOME", "~/.config") / "config.toml"]
    return [path for path in usual if os.path.lexists(path)]


def load(
    chosen: Path | None = None, assignments: Sequence[str] = (), *, profile: bool = True
) -> Settings:
    values = own_values(chosen, assignments)
    if profile and (path := profiles.find(values.get("profile"))):
        values = _merged([_checked(profiles.read(path).settings, str(path), path.parent), values])
    if values.get("pipeline", {}).get("command"):  # what it declines goes only where it is sent
        values["pipeline"].setdefault("chat_url", "none")
    settings = msgspec.convert(values, Settings)
    if settings.backend.kind == "command" and not settings.backend.command:
        raise VoicedError('backend.kind is "command", so backend.command must name a program')
    _check_sensitivities(settings)
    return settings


def own_values(chosen: Path | None, assignments: Sequence[str]) -> Table:
    """What the user has set, without the defaults or a profile."""
    layers = [
        _checked(read_toml(path), str(path), path.absolute().parent)
        for path in files_in_force(chosen)
    ]
    layers += [_checked(_parse_assignment(text), "--set", Path.cwd()) for text in assignments]
    return _merged(layers)


def _check_sensitivities(settings: Settings) -> None:
    known = {*stock_words(), *map(name_of, settings.wake.words)}
    for name in settings.wake.sensitivity.keys() - known:
        raise VoicedError(f"wake.sensitivity: {name!r} is not one of: {', '.join(sorted(known))}")


def _parse_assignment(text: str) -> Table:
    key, equals, raw = (part.strip() for part in text.partition("="))
    if not (key and equals):
        raise VoicedError(f"--set takes KEY=VALUE, not {text!r}")
    try:
        value = tomllib.loads(f"value = {raw}")["value"]
    except tomllib.TOMLDecodeError:
        value = raw
    *sections, name = (part.strip("\"'") for part in key.split(".", 2))
    table = {name: value}
    for section in reversed(sections):
        table = {section: table}
    return table


def _checked(table: Table, source: str, folder: Path) -> Table:
    """Validate one layer, so that an error can name it, and anchor its paths to `folder`."""
    try:
        msgspec.convert(table, Settings)
    except msgspec.ValidationError as error:
        raise VoicedError(f"{source}: {_explain(str(error))}") from None

    if words := table.get("wake", {}).get("words"):
        table["wake"]["words"] = [anchored_word(word, folder) for word in words]
    for section, key in _PATHS:
        if path := table.get(section, {}).get(key):
            table[section][key] = _anchored(path, folder)
    for name, sound in (sounds := table.get("sounds", {})).items():
        sounds[name] = sound if sound == "none" else _anchored(sound, folder)
    for name, place in (stations := table.get("music", {}).get("stations", {})).items():
        if not re.match(r"[\w+]+:/", place):
            stations[name] = _anchored(place, folder)
        elif not re.match(r"https?://[^/]", place, re.IGNORECASE):
            raise VoicedError(
                f"{source}: music.stations: {name!r} must be a file, or http or https"
            )
    for section in _COMMANDS:
        if (command := table.get(section, {}).get("command")) and "/" in command[0]:
            command[0] = _anchored(command[0], folder)
    return table


def anchored_word(word: str, folder: Path) -> str:
    """An entry of `wake.words` is a path if it has a slash or an extension."""
    return _anchored(word, folder) if re.search(r"/|\.([a-z0-9]{2,}|[A-Z]{4,})$", word) else word


def _anchored(path: str, folder: Path) -> str:
    return str(folder / os.path.expanduser(path))  # noqa: PTH111 (Path's raises on ~nobody)


def _merged(layers: Sequence[Table]) -> Table:
    result: Table = {}
    for layer in layers:
        for key, value in layer.items():
            result[key] = _merged([result.get(key, {}), value]) if type(value) is dict else value
    return result


def _explain(message: str) -> str:
    """Reword msgspec's error in the terms of the settings file."""
    problem, _, where = message.partition(" - at `$.")
    key = where.rstrip("`").removesuffix("[...]")
    known = dict(_keys(inspect.type_info(Settings)))
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        key = f"{key}.{unknown[1]}".lstrip(".")
        misplaced = [name for name in known if name.endswith(f".{unknown[1]}")]
        close = misplaced or difflib.get_close_matches(key, known, 1)
        return f"unknown setting {key!r}" + (f"; did you mean {close[0]}?" if close else "")
    kind = known.get(key)
    if isinstance(kind, inspect.UnionType):  # with None, which TOML cannot express
        kind = kind.types[0]
    if isinstance(kind, inspect.LiteralType):
        return f"{key} must be one of: {', '.join(map(str, kind.values))}"
    if isinstance(kind, inspect.Metadata) and kind.extra_json_schema:
        return f"{key} must be {kind.extra_json_schema['description']}"
    problem = problem.replace(" | null", "").replace("`", "").replace("object", "table")
    hint = _HINTS.get(type(kind), "") if ", got" in problem else ""
    return f"{key}: {problem[0].lower()}{problem[1:]}{hint}"


def _keys(kind: inspect.Type, prefix: str = "") -> Iterator[tuple[str, inspect.Type]]:
    if isinstance(kind, inspect.StructType):
        for field in kind.fields:
            yield prefix + field.name, field.type
            yield from _keys(field.type, f"{prefix}{field.name}.")
