"""The bridge from the sound card's input callback to a bounded queue of frames."""

import asyncio
import math
from collections import deque
from typing import NamedTuple

from voiced.audio.clock import SampleClock
from voiced.audio.frames import (
    FRAME,
    FRAME_SECONDS,
    RATE,
    Frame,
    Framer,
    Samples,
    silence,
    within_full_scale,
)
from voiced.audio.resample import Resampler
from voiced.events import Emit, FramesLost

BACKLOG = 12  # frames, about a second. Older audio is dropped: a late answer is worse than none.
_SLIP = 0.06  # a sample clock that falls behind by this many seconds at once has skipped
_HELD_BACK = FRAME // 2  # the most that the resampler keeps of its output, from 44.1 or 48 kHz


class DeviceLost(Exception):
    """Ends the machine's run. The daemon finds the device again and starts another."""

    def __init__(self, cause: str, device: str | None = None) -> None:
        super().__init__(cause)
        self.device = device


class _Block(NamedTuple):
    position: int
    time: float
    samples: Samples
    overflow: bool


class Microphone:
    """Turns a card's blocks, of any size and rate, into numbered and timed 16 kHz frames."""

    def __init__(self, emit: Emit) -> None:
        self._emit, self._loop = emit, asyncio.get_running_loop()
        self.queue: asyncio.Queue[Frame | None] = asyncio.Queue(BACKLOG)
        """A reader may put None here to wake itself."""
        self.origin = math.nan
        """When the first sample of all was captured."""
        self._index = 0
        self.attach(RATE)

    def attach(self, rate: int) -> None:
        """Begin a new stream. The card calls this before its first `on_block`."""
        self.flowing = asyncio.Event()
        self.ended = asyncio.Event()
        self.failure: Exception | None = None
        """Why the stream has `ended`: `DeviceLost`, or a bug."""
        self._index += bool(self._index)  # a jump, since it does not follow on from the last
        self._rate = rate
        self._clock = SampleClock()
        self._blocks: deque[_Block] = deque()
        self._delivered = self._accepted = 0
        self._drain_due = False
        self._restart(0)
        while not self.queue.empty():
            self.queue.get_nowait()

    def on_block(self, samples: Samples, time: float, overflow: bool = False) -> None:
        """Take a block whose first sample was captured at `time`, on the card's thread."""
        # The loop's own queue has no limit, so blocks wait here and at most one call waits there.
        blocks = self._blocks
        blocks.append(_Block(self._delivered, time, samples.copy(), overflow))
        self._delivered += len(samples)
        try:
            while self._delivered - blocks[1].position >= BACKLOG * FRAME_SECONDS * self._rate:
                blocks.popleft()
        except IndexError:  # the loop has kept up
            pass
        if not self._drain_due:
            self._drain_due = True
            self._loop.call_soon_threadsafe(self._drain)

    def on_end(self, failure: Exception) -> None:
        """A stream has ended by itself. Called on the card's thread. The first cause counts."""
        self.failure = self.failure or failure
        self._loop.call_soon_threadsafe(self.ended.set)

    def _drain(self) -> None:
        try:
            self._make_frames()
        except Exception as bug:  # the loop would only report it, and the silence would be blamed
            self.on_end(bug)

    def _make_frames(self) -> None:
        self._drain_due = False
        dropped = 0
        for _ in range(len(self._blocks)):
            try:
                block = self._blocks.popleft()
            except IndexError:  # the callback dropped it
                break
            self._account_for_gap(block)
            for samples in self._framer.push(
                self._resampler.push(within_full_scale(block.samples))
            ):
                if self.queue.full() and self.queue.get_nowait():
                    dropped += 1
                self._enqueue(samples)
        if dropped:
            self._emit(FramesLost(dropped, "slow_consumer"))

    def _account_for_gap(self, block: _Block) -> None:
        if block.overflow:
            self._clock.forget()
        slip = self._clock.observe(block.time, block.position / self._rate)
        skipped = (block.position - self._accepted) / self._rate
        self._accepted = block.position + len(block.samples)
        if block.overflow or skipped or slip > _SLIP:
            seconds = skipped + max(slip, 0) + len(self._framer.rest) / RATE
            count = max(1, round(seconds / FRAME_SECONDS))
            self._emit(
                FramesLost(
                    count, "overflow" if block.overflow else "slow_consumer" if skipped else "stall"
                )
            )
            self._index += count
            self._restart(block.position)

    def _restart(self, position: int) -> None:
        self._resampler, self._framer = Resampler(self._rate, RATE), Framer()
        if self._rate != RATE:
            self._framer.push(silence(_HELD_BACK))  # or each frame would wait for one more block
        self._offset = position / self._rate - len(self._framer.rest) / RATE

    def _enqueue(self, samples: Samples) -> None:
        frame = Frame(self._index, self._clock.origin + self._offset, samples)
        self._index += 1
        self._offset += FRAME_SECONDS
        if math.isnan(self.origin):
            self.origin = self._clock.origin
        self.queue.put_nowait(frame)
        self.flowing.set()
