"""Runs the owner's program: no shell, and no process left behind if the turn is abandoned."""

import asyncio
import os
import shutil
import signal
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from voiced.backends.protocol import BackendError
from voiced.tasks import running

KEY_VARIABLE = "VOICED_CHAT_KEY"
_LAST_WORDS = 300  # bytes of stderr


def locate(argv: Sequence[str], stage: str) -> str:
    if path := shutil.which(argv[0]):
        return path
    raise BackendError(stage, f"{argv[0]} is missing, or needs `chmod +x`")


@asynccontextmanager
async def output_of(
    argv: Sequence[str], stdin: bytes, stage: str
) -> AsyncIterator[asyncio.StreamReader]:
    """Gives the program's stdout. Leaving the block normally waits for it to succeed."""
    process = await _start(argv, stdin, stage)
    assert process.stdout
    assert process.stderr
    complaint = bytearray()
    try:
        async with running(_keep_end(process.stderr, complaint)) as complained:
            yield process.stdout
            if status := await process.wait():
                with suppress(TimeoutError):
                    await asyncio.wait_for(complained.wait(), 0.1)
                how = f"status {status}" if status > 0 else f"signal {-status}"
                detail = complaint.decode(errors="replace").strip()
                raise BackendError(stage, f"{argv[0]} ended with {how}", detail)
    except BaseException:
        _kill_session(process.pid)
        with suppress(TimeoutError):  # its pipes close only once they have been emptied
            await asyncio.wait_for(process.communicate(), 0.2)
        raise


async def _start(argv: Sequence[str], stdin: bytes, stage: str) -> asyncio.subprocess.Process:
    # A file in memory, not a pipe: the program may seek in it, or never read it.
    with os.fdopen(os.memfd_create("request"), "w+b") as request:
        request.write(stdin)
        request.seek(0)
        try:
            return await asyncio.create_subprocess_exec(
                *argv,
                stdin=request,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.PIPE,
                env={name: value for name, value in os.environ.items() if name != KEY_VARIABLE},
                start_new_session=True,
            )
        except OSError as error:
            raise BackendError(stage, f"cannot run {argv[0]}: {error.strerror}") from None


async def _keep_end(stream: asyncio.StreamReader, kept: bytearray) -> None:
    while data := await stream.read(1 << 16):
        kept[:] = (kept + data)[-_LAST_WORDS:]


def _kill_session(leader: int) -> None:
    """Its process group is not enough: `timeout` starts a new group, and `setsid` a new session."""
    family: dict[int, tuple[int, int]] = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, ValueError):
            _, parent, _, session, *_ = stat.read_bytes().rpartition(b")")[2].split()
            family[int(stat.parent.name)] = int(parent), int(session)
    doomed = {leader}
    while more := {pid for pid, kin in family.items() if doomed.intersection(kin)} - doomed:
        doomed |= more
    for pid in doomed:
        for kill in (os.killpg, os.kill):  # the group catches a child forked since the scan
            with suppress(OSError):
                kill(pid, signal.SIGKILL)
