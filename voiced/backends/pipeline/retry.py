"""Tries again, a few times, where doing so is harmless."""

import asyncio

import structlog

from voiced.backends.protocol import BackendError

log = structlog.get_logger()

_PAUSES = (0.1, 0.5)


class Retries:
    def __init__(self) -> None:
        self._pauses = list(_PAUSES)
        self._last: BackendError | None = None

    async def after(self, error: BackendError) -> None:
        """Pause before the next try, or raise `error` if there is to be none."""
        stalled_twice = isinstance(error, Stalled) and isinstance(self._last, Stalled)
        if stalled_twice or not self._pauses:
            raise error
        self._last = error
        await asyncio.sleep(self._pauses.pop(0))

    def succeeded(self) -> None:
        """A failure that the person never noticed may still matter to the owner."""
        if self._last:
            log.info("backend_retried", stage=self._last.stage, cause=self._last.cause)


class Stalled(BackendError):
    pass
