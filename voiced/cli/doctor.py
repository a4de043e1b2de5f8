"""Check everything that a turn needs, and say how to fix what fails."""

import argparse
import platform
import shutil
import sys
from collections.abc import AsyncIterator

from voiced import __version__
from voiced.cli.context import Context
from voiced.errors import VoicedError
from voiced.settings import loading
from voiced.settings.schema import Settings
from voiced.tools.doctor.finding import Finding


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(context: Context) -> int:
    import asyncio

    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize

    async def report() -> int:
        failed = False
        async for finding in _examine(context):
            print(finding.wrapped(width), flush=True)
            failed |= finding.verdict == "FAIL"
        return int(failed)

    print(f"voiced {__version__}, Python {platform.python_version()}, {platform.platform()}")
    return asyncio.run(report())


async def _examine(context: Context) -> AsyncIterator[Finding]:
    from voiced.tools.doctor import software, sound, speed

    try:
        settings = context.settings
        files = loading.files_in_force(context.args.config)
        yield Finding("ok", "settings", ", ".join(map(str, files)) or "no file, so the defaults")
    except VoicedError as error:
        settings = Settings()
        fix = f"{error.fix or 'correct it'}; the rest assumes the defaults"
        yield Finding("FAIL", "settings", error.cause, fix)
    yield software.check_models(settings)
    for finding in (*software.check_sandbox(settings), *software.check_sounds(settings)):
        yield finding
    yield software.check_volume()
    async for finding in sound.check_sound(settings):
        yield finding
    yield software.check_barge_in(settings)
    for finding in speed.check_speed(settings):
        yield finding
    for finding in await software.check_backend(settings):
        yield finding
