"""Checks that need no sound card."""

import math
import os
import pwd
import shutil
import time
import timeit
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from msgspec.structs import astuple

from voiced.audio import ffmpeg
from voiced.audio.frames import FRAME, FRAME_SECONDS
from voiced.audio.sounds import Sounds
from voiced.daemon.wiring import make_backend
from voiced.errors import VoicedError
from voiced.events import Hub
from voiced.hearing.echo import speex
from voiced.hearing.reading import Reading
from voiced.hearing.wake import WakeDetector
from voiced.hearing.wake.second_look import LONGEST_WAIT, WINDOW
from voiced.models import catalogue, store
from voiced.models.loaded import recogniser, wake_models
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
    words = settings.wake.words
    bad = sorted(name for name in catalogue.needed(words) if not store.is_intact(name))
    if not bad:
        return Finding("ok", "models", "all that voiced fetches are intact")
    text = f"missing or damaged: {', '.join(bad)}"
    if store.RECOGNISER.issuperset(bad) and not any(map(catalogue.is_typed, words)):
        return Finding("note", "models", f"{text}, so {store.NO_LOOK}", store.REPAIR)
    return Finding("FAIL", "models", text, store.REPAIR)


def check_sounds(settings: Settings) -> Iterator[Finding]:
    try:
        Sounds(settings.sounds)
    except VoicedError as error:
        yield Finding("FAIL", "sounds", error.cause, error.fix or "correct it under [sounds]")
    try:
        program = ffmpeg.locate()
        speex.library()
        yield Finding("ok", "music", f"{program} decodes it, and SpeexDSP cancels its echo")
    except VoicedError as error:
        yield Finding(
            "FAIL" if settings.music.stations else "note", "music", error.cause, error.fix
        )


def check_look() -> Iterator[Finding]:
    try:
        model = recogniser()
    except VoicedError as error:
        yield Finding("note", "look", f"{store.NO_LOOK}, since {error}", store.REPAIR)
        return
    sound = np.random.default_rng(0).normal(size=WINDOW * FRAME).astype(np.float32)

    def look() -> None:
        Reading(model, sound).likeliest("alexa", -math.inf)

    seconds, most = min(timeit.repeat(look, number=1, repeat=3)), LONGEST_WAIT * FRAME_SECONDS
    text = f"{seconds * 1000:.0f} ms for a second look at a wake"
    if seconds < most:
        yield Finding("ok", "look", text)
    else:
        text += f", but one waits only {most * 1000:.0f}: expect false wakes, and late typed words"
        yield Finding("note", "look", text, "stop other programs, or use a faster Pi")


def check_detector(settings: Settings) -> Finding:
    try:
        detector = WakeDetector.of(wake_models(settings.wake.words), {})
    except VoicedError as error:
        return Finding("FAIL", "detector", str(error), "correct wake.words")
    # Ever louder, so that the detector cannot sleep through it.
    frames = (
        np.random.default_rng(0).normal(size=(50, FRAME)) * np.geomspace(1e-3, 0.3, 50)[:, None]
    )
    started = time.perf_counter()
    for frame in frames.astype(np.float32):
        detector.hear(frame)
    seconds = (time.perf_counter() - started) / len(frames)
    text = f"{seconds * 1000:.1f} ms for each 80 ms frame, for {', '.join(settings.wake.words)}"
    if seconds > FRAME_SECONDS / 2:
        return Finding("FAIL", "detector", text, "stop other programs, or use fewer wake.words")
    return Finding("ok", "detector", text)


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
