"""Ties a background task to a block of code."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from typing import Any


@asynccontextmanager
async def running(work: Coroutine[Any, Any, object]) -> AsyncIterator[asyncio.Event]:
    """Run `work` beside the block, which gets a fresh Event that is set when `work` ends.

    Leaving the block cancels `work`, and an exception in `work` ends the block. A TaskGroup would
    wait for `work` instead, and would wrap the block's own exceptions in a group.
    """
    owner = asyncio.current_task()
    done = asyncio.Event()

    # A callback, because a task that is cancelled before it starts never runs its `finally`.
    def report(task: asyncio.Task[object]) -> None:
        done.set()
        if owner and not task.cancelled() and task.exception():
            owner.cancel()

    task = asyncio.create_task(work)
    task.add_done_callback(report)
    try:
        yield done
    finally:
        owner = None
        task.cancel()
        await asyncio.wait([task])
        if not task.cancelled():
            task.result()


def now() -> float:
    """The event loop's clock, which is virtual in a replay."""
    return asyncio.get_running_loop().time()


async def is_set_within(event: asyncio.Event, seconds: float) -> bool:
    try:
        async with asyncio.timeout(seconds):
            return await event.wait()
    except TimeoutError:
        return False
