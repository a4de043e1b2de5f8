import ctypes
import os
import random
from collections import deque
from itertools import pairwise
from pathlib import Path
from typing import get_args

import numpy as np
import pytest

from tests.process import Voiced
from tests.radio import band, encode
from tests.room import Room
from tests.stage import LoggedHub, ask, clip, noise, scene, settings, timed
from voiced.audio.ffmpeg import Track
from voiced.sim.acoustics import Acoustics
from voiced.sim.card import Fault, FaultKind, SimulatedCard
from voiced.sim.replay import replay

TURNS, PERIOD = 1000, 86.4  # 24 hours
BOUNDS = {"BEEPING": 1, "RECORDING": 15.5, "THINKING": 20, "PLAYBACK": 16}


class MallocInfo(ctypes.Structure):
    _fields_ = [("counts", ctypes.c_size_t * 10)]


def memory_mb():
    """What is allocated, and what is resident. The second also moves with fragmentation."""
    libc = ctypes.CDLL(None)
    libc.malloc_trim(0)  # as the live daemon does
    libc.mallinfo2.restype = MallocInfo
    *_, mapped, _, _, in_heap, _, _ = libc.mallinfo2().counts
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return (mapped + in_heap) / 1e6, pages * os.sysconf("SC_PAGE_SIZE") / 1e6


@pytest.mark.soak
def test_a_day_with_a_thousand_turns_and_faults(capsys):
    rng, memory, states, outcomes = random.Random(0), [], [], []
    faults = [
        Fault(rng.choice(get_args(FaultKind)), PERIOD * n + rng.uniform(2, 7), rng.uniform(0.1, 4))
        for n in range(0, TURNS, 5)
    ]

    def talker():
        # Most requests break off, which spares them the slow model of finished sentences.
        finished, rest = scene(6.4, *ask()), noise(10)
        broken_off = scene(6.4, (1, "alexa"), (1.8, clip("lamp")[:8000]))
        for turn in range(TURNS):
            memory.append(memory_mb())
            yield from [broken_off if turn % 4 else finished, *[rest] * 8]

    def keep(entry):
        if entry["event"] == "state":
            states.append((entry["t"], entry["state"]))
        elif entry["event"] == "turn":
            outcomes.append(entry["outcome"])

    card = SimulatedCard(talker(), acoustics=Acoustics(echo_db=-6), faults=faults)
    replay(settings(), card, LoggedHub(keep))

    early, late = np.min(memory[100:200], axis=0), np.min(memory[-100:], axis=0)
    with capsys.disabled():
        print(f"\nSoak: {early.round(1)} MB, then {late.round(1)}; {outcomes.count('ok')} turns ok")
    assert TURNS - len(faults) <= len(outcomes) <= TURNS
    assert outcomes.count("ok") >= TURNS - len(faults)
    assert (late - early < [4, 32]).all()
    for (entered, state), (left, _) in pairwise(states):
        assert state == "IDLE" or left - entered <= BOUNDS[state] + 0.01


@pytest.mark.soak
def test_hours_of_radio_that_drops_each_minute_keep_memory_flat(radio, request, capsys):
    spells, memory, names = 12 * request.config.getoption("hours"), [], []

    def talker():
        asking, rest = scene(10, *ask(5)), noise(10)
        for _ in range(spells):
            yield from [asking, *[rest] * 29]
            memory.append((*memory_mb(), len(list(Path("/proc/self/fd").iterdir()))))

    encode(band(60), radio.folder / "a.mp3")
    radio.is_live, radio.requests = True, deque(maxlen=1)
    play = timed((0.2, lambda daemon: daemon.music.play(Track.at(f"{radio.url}/a.mp3"))))
    card = SimulatedCard(talker(), acoustics=Acoustics(echo_db=0, drift_ppm=100))
    hub = LoggedHub(lambda entry: entry["event"] != "state" and names.append(entry["event"]))
    replay(settings(), card, hub, beside=lambda daemon: until_stopped(daemon, play, card))

    early, late = np.min(memory[2:6], axis=0), np.min(memory[-4:], axis=0)
    with capsys.disabled():
        print(f"\nMusic: {early.round(1)} (MB, MB, descriptors), then {late.round(1)}")
    assert (names.count("wake"), names.count("music_failed")) == (spells, 0)
    assert (late - early < [4, 32, 3]).all()


async def until_stopped(daemon, play, card):
    await play(daemon)
    await card.talker_done.wait()
    daemon.music.stop()


def test_a_hundred_replugs_leak_nothing():
    def resources():
        return [
            len(list(Path(f"/proc/{voiced.process.pid}/{n}").iterdir())) for n in ("fd", "task")
        ]

    with Room() as room, Voiced(room.env) as voiced:
        voiced.expect("ready")
        counts = []
        for _ in range(100):
            room.unplug()
            voiced.expect("device_lost")
            room.replug()
            voiced.expect("device_ready")
            counts.append(resources())
    assert min(counts[-5:]) == min(counts[:5])
