import asyncio

import numpy as np
import pytest

from tests.stage import in_virtual_time
from voiced.audio.capture import BACKLOG, Microphone
from voiced.audio.clock import SampleClock
from voiced.audio.frames import FRAME, FRAME_SECONDS


def numbered(index):
    return np.full(FRAME, index / 1024, np.float32)


def drain(microphone):
    return [microphone.queue.get_nowait() for _ in range(microphone.queue.qsize())]


@pytest.mark.parametrize("loop_runs", [True, False])
def test_a_slow_consumer_costs_the_oldest_frames_and_no_memory(events, emit, loop_runs):
    async def main():
        microphone = Microphone(emit)
        for index in range(500):
            microphone.on_block(numbered(index), index * FRAME_SECONDS)
            if loop_runs:
                await asyncio.sleep(0)
        assert loop_runs or not events, "the callback logged"
        assert len(asyncio.get_running_loop()._ready) <= 1
        await asyncio.sleep(0)
        return drain(microphone)

    frames = in_virtual_time(main())
    assert [frame.index for frame in frames] == list(range(500 - BACKLOG, 500))
    assert all(frame.samples[0] == frame.index / 1024 for frame in frames)
    assert sum(entry["count"] for entry in events) == 500 - BACKLOG
    assert {entry["cause"] for entry in events} == {"slow_consumer"}


def test_the_cards_buffer_is_copied(emit):
    async def main():
        microphone, buffer = Microphone(emit), numbered(1)
        microphone.on_block(buffer, 0)
        buffer[:] = 0
        return await microphone.queue.get()

    assert in_virtual_time(main()).samples[0] == 1 / 1024


def test_the_clock_ignores_jitter():
    clock, rng = SampleClock(), np.random.default_rng(0)
    for block in range(200):
        clock.observe(5 + block * 0.08 + (block % 3 > 0) * rng.uniform(0, 0.05), block * 0.08)
        assert clock.origin == pytest.approx(5)


def test_the_clock_follows_a_slow_crystal_for_an_hour():
    clock = SampleClock()
    for block in range(45_001):
        clock.observe(block * 0.08 * 1.0001, block * 0.08)
    assert clock.origin == pytest.approx(0.36, abs=0.001)


@pytest.mark.parametrize("rate", [16_000, 44_100, 48_000])
def test_each_block_completes_a_frame_that_keeps_its_true_time(emit, rate):
    def wave(times):
        return (0.5 * np.sin(2 * np.pi * 310 * times)).astype(np.float32)

    async def main():
        microphone, size, frames = Microphone(emit), round(rate * FRAME_SECONDS), []
        microphone.attach(rate)
        for index in range(200):
            start = 7 + index * FRAME_SECONDS
            microphone.on_block(wave(start + np.arange(size) / rate), start, index == 100)
            await asyncio.sleep(0)
            (frame,) = drain(microphone)
            assert start + FRAME_SECONDS - frame.end < 0.041
            frames.append(frame)
        assert microphone.origin == pytest.approx(7)
        return frames

    frames = in_virtual_time(main())
    for frame in frames[1:100] + frames[101:]:
        assert frame.samples == pytest.approx(
            wave(frame.time + np.arange(FRAME) / 16_000), abs=1e-3
        )
