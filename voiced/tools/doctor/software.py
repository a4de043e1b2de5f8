"""Checks that need no sound card."""

import os
import pwd
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import astuple

from voiced.audio import ffmpeg
from voiced.audio.sounds import Sounds
from voiced.backends.protocol import VOLUME_STEP
from voiced.daemon.memory import STATE_FILE, Memory
from voiced.daemon.wiring import make_backend
from voiced.errors import VoicedError
from voiced.files import state_folder
from voiced.hearing.echo import speex
from voiced.hub import Hub
from voiced.models import catalogue, store
from voiced.service import client
from voiced.service.control import verdict_of
from voiced.settings.redaction import redacted
from voiced.settings.schema import KEY_FILES, Settings
from voiced.tools.doctor.finding import Finding

UNIT = Path("/etc/systemd/system/voiced.service")
_HIDDEN = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")  # by ProtectHome and PrivateTmp
_BACKEND_FIXES = {
    "echo": "restart voiced, which is running with other settings",
    "command": "correct backend.command, which has one list item for each argument",
    "pipeline": "see that server's log, or correct the settings under [pipeline]",
    "homeassistant": "start voiced and Home Assistant, and pair them",
}
_WRITABLE = "/var/lib/voiced"


def check_models(settings: Settings) -> Finding:
    needed = catalogue.needed(words := settings.wake.words)
    if not UNIT.exists():  # the service would not see what this user fetches
        _fetch_missing(needed - store.RECOGNISER)
        _fetch_missing(store.RECOGNISER)  # from another maker, who may be in reach
    bad = sorted(name for name in needed if not store.is_intact(name))
    if not bad:
        return Finding("ok", "models", "all that voiced fetches are intact")
    text = f"missing or damaged: {', '.join(bad)}"
    if store.RECOGNISER.issuperset(bad) and not any(map(catalogue.is_typed, words)):
        return Finding("note", "models", f"{text}, so {store.NO_LOOK}", store.REPAIR)
    return Finding("FAIL", "models", text, store.REPAIR)


def _fetch_missing(names: Iterable[str]) -> None:
    """As the daemon does at its start."""
    with suppress(VoicedError):
        for name in names:
            store.stock(name)


def check_sounds(settings: Settings) -> Iterator[Finding]:
    try:
        Sounds(settings.sounds)
    except VoicedError as error:
        yield Finding("FAIL", "sounds", error.cause, error.fix or "correct it under [sounds]")
    for name, place in settings.music.stations.items():
        if place.startswith("/") and not os.access(place, os.R_OK):
            # It may be a URL that lacks its start and holds a password, so it is not shown.
            text = f"the station {name!r} is neither a readable file nor an http or https URL"
            yield Finding("FAIL", "music", text, "correct it under [music.stations]")
    try:
        program = ffmpeg.locate()
        speex.library()
        yield Finding("ok", "music", f"{program} decodes it, and SpeexDSP cancels its echo")
    except VoicedError as error:
        yield Finding(
            "FAIL" if settings.music.stations else "note", "music", error.cause, error.fix
        )


def check_volume() -> Finding:
    try:
        volume = client.ask("status")["volume"]
    except VoicedError:
        if UNIT.exists():
            return Finding("note", "volume", "not checked: only the service can tell")
        volume = Memory(state_folder() / STATE_FILE, Hub().emit).values.volume
    text = f"voiced's own is {volume:.0%}"
    if volume < VOLUME_STEP:
        return Finding("FAIL", "volume", text, "while voiced runs, run `voiced ctl volume 50`")
    return Finding("ok", "volume", text)


def check_barge_in(settings: Settings) -> Finding:
    if (mode := settings.barge_in.mode) != "off":
        return Finding("ok", "barge-in", f"a reply can be interrupted, in mode {mode}")
    fix = 'run `voiced calibrate`, or set barge_in.mode = "wake"'
    return Finding("note", "barge-in", "a reply cannot be interrupted by voice", fix)


async def check_backend(settings: Settings) -> list[Finding]:
    try:
        try:  # a running service has keys and a sandbox that this process lacks
            verdict = client.ask("check", timeout=60)
        except client.NotRunning:
            verdict = await verdict_of(make_backend(settings, Hub().emit))
    except VoicedError as error:
        verdict = {"faults": [(error.cause, error.fix)]}
    kind = settings.backend.kind
    if "found" in verdict:
        return [Finding("ok", "back end", f"{kind}: {verdict['found']}")]
    faults = verdict["faults"]
    return [Finding("FAIL", "back end", why, fix or _BACKEND_FIXES[kind]) for why, fix in faults]


def check_sandbox(settings: Settings) -> Iterator[Finding]:
    """What works for you may not work for the hardened service."""

    def finding(path: Path, problem: str, fix: str) -> Finding:
        text = f"the service {problem} {path}"
        return Finding("FAIL" if UNIT.exists() else "note", "sandbox", text, fix)

    for path in _files_to_read(redacted(settings)):
        if any(p.is_relative_to(top) for p in (path, path.resolve()) for top in _HIDDEN):
            yield finding(path, "cannot see", "move it to /etc/voiced or /usr/local")
        elif not _service_can_read(path.resolve()):
            yield finding(path, "has no permission to read", "let the voiced group read it")
    if (folder := settings.recordings.dir) and not Path(folder).is_relative_to(_WRITABLE):
        yield finding(Path(folder), "cannot write to", f"use {_WRITABLE}/recordings")


def _files_to_read(settings: Settings) -> list[Path]:
    names = [*settings.wake.words, *(getattr(settings.pipeline, key) or "" for key in KEY_FILES)]
    names += [*filter(None, astuple(settings.sounds)), *settings.music.stations.values()]
    for program, *arguments in filter(None, (settings.backend.command, settings.pipeline.command)):
        names += [shutil.which(program) or program, *filter(os.path.isfile, arguments)]
    return [Path(name) for name in names if Path(name).is_absolute()]


def _service_can_read(path: Path) -> bool:
    try:
        user = pwd.getpwnam("voiced")
        groups = os.getgrouplist(user.pw_name, user.pw_gid)
        for part, needed in [(path, os.R_OK), *((parent, os.X_OK) for parent in path.parents)]:
            status = part.stat()
            shift = 6 if status.st_uid == user.pw_uid else 3 if status.st_gid in groups else 0
            if not status.st_mode >> shift & needed:
                return False
    except (KeyError, OSError):  # no service, or a file that another check reports
        pass
    return True
