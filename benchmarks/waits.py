"""All that a user waits for: `python -m benchmarks.waits CORPUS [HOURS]`.

The daemon runs in the virtual room, on real PortAudio. Its servers answer at once, so that what is
left is its own. The recordings are the odd ones.
"""

import asyncio
import compileall
import logging
import os
import socket
import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import asynccontextmanager, nullcontext
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import soundfile
import uvloop
from aioesphomeapi import APIClient, VoiceAssistantEventType

from benchmarks.corpus import at_level, clips, trimmed
from benchmarks.music import TRACKS
from tests.home import KEY, media_server
from tests.kitchen import LOCAL
from tests.process import VOICED, Voiced, cli, until
from tests.radio import Radio
from tests.room import RATE, Room
from tests.servers import Servers
from tests.stage import SPEECH, clip, noise

PEER = "from benchmarks.peers import openwakeword; hear = openwakeword()\n"
PEER_LISTENS = f"""{PEER}import sounddevice
with sounddevice.InputStream(16000, 1280, channels=1, dtype="int16") as stream:
    hear(stream.read(1280)[0][:, 0])
    import os; os._exit(0)
"""
PEER_DETECTS = f"""{PEER}import soundfile, sys
for frame in soundfile.blocks(sys.argv[1], 1280, dtype="int16", fill_value=0): hear(frame)
"""
ACTIONS = (
    "status",
    "volume +0",
    "timer",
    "timer 9h",
    "timer cancel all",
    "wake",
    "stop",
    "mute",
    "unmute",
)


def row(name, seconds, peer=None, of=""):
    ratio = f"{seconds / peer:.2f} of {of}" if peer else ""
    print(f"| {name} | {seconds:.3f} s | {ratio} |", flush=True)


def timed(*command, env=None):
    started = time.perf_counter()
    subprocess.run([*map(str, command)], env=env, capture_output=True)
    return time.perf_counter() - started


def first_sound(room, since):
    heard = until(lambda: np.flatnonzero(abs(room.heard(since)) > 100)[:1].tolist(), 30)
    return heard[0] / RATE


def start_and_ctl(room):
    def start():
        started = time.perf_counter()
        with Voiced(room.env) as voiced:
            voiced.expect("ready")
            return time.perf_counter() - started

    run = partial(timed, env=room.env)
    peer = median(run(sys.executable, "-c", PEER_LISTENS) for _ in range(5))
    row("Start to `ready`", median(start() for _ in range(5)), peer, "a bare openwakeword loop")
    with Voiced(room.env) as voiced:
        voiced.expect("ready")
        commands = [(sys.executable, "-c", ""), *((VOICED, "ctl", *a.split()) for a in ACTIONS)]
        python, *ours = np.median([[run(*each) for each in commands] for _ in range(21)], axis=0)
        for action, seconds in zip(ACTIONS, ours, strict=True):
            row(f"`ctl {action}`", seconds, python, "Python's start")


def to_sound(room, long):
    def wait(*command):
        since = room.now()
        with subprocess.Popen([*map(str, command)], env=room.env) as process:
            seconds = first_sound(room, since)
            process.kill()
        cli(room, "ctl", "stop")
        time.sleep(0.7)
        return seconds

    soundfile.write(short := long.with_name("short.mp3"), clip("story")[RATE // 4 :], RATE)
    with Voiced(room.env) as voiced, Radio(long.parent) as radio:
        voiced.expect("ready")
        (long.parent / "list.m3u").write_text(short.name)
        ffmpeg = "ffmpeg", "-nostdin", "-v", "error", "-i"
        for name, source in (
            ("a song", TRACKS[0]),
            ("hours", long),
            ("a URL", f"{radio.url}/short.mp3"),
        ):
            peer = median(wait(*ffmpeg, source, "-f", "alsa", "default") for _ in range(3))
            ours = median(wait(VOICED, "ctl", "music", source) for _ in range(3))
            row(f"`ctl music` to sound, {name}", ours, peer, "ffmpeg by itself")
        for name, action, source in (
            ("a playlist", "music", f"{radio.url}/list.m3u"),
            ("a clip", "play", short),
        ):
            ours = median(wait(VOICED, "ctl", action, source) for _ in range(3))
            row(f"`ctl {action}` to sound, {name}", ours)


def turns(room, corpus, settings, on_ready=lambda: None):
    """The median waits from the word's end to the beep, and from the last word to the reply."""
    words, requests = (clips(corpus / folder)[1:20:2] for folder in ("wake/alexa", "commands"))
    beeps, replies = [], []
    with Voiced(
        room.env, *(f"--set={each}" for each in settings), "--set=listen.follow_ups=0"
    ) as voiced:
        voiced.expect("ready")
        on_ready()
        for word, request in zip(words, requests, strict=True):
            word, request = (at_level(trimmed(audio)) for audio in (word, request))
            said = np.concatenate([word, noise(1), request])
            start = room.say((said * 32767).astype(np.int16))
            beeps.append(first_sound(room, start + len(word) / RATE))
            replies.append(first_sound(room, start + len(said) / RATE))
            cli(room, "ctl", "stop")
            time.sleep(1.5)
    return median(beeps), median(replies)


@asynccontextmanager
async def home_assistant():
    """Gives the settings, and a function that connects from another thread."""
    logging.disable()  # its client complains when the daemon ends

    async def start(*given):
        client.send_voice_assistant_event(VoiceAssistantEventType.VOICE_ASSISTANT_RUN_START, {})
        return 0

    async def stop(is_abort):
        for name in ("TTS_END", "RUN_END") * (not is_abort):
            kind = VoiceAssistantEventType[f"VOICE_ASSISTANT_{name}"]
            client.send_voice_assistant_event(kind, {"url": f"{url}/WAV"})

    async def connect():
        await client.connect(login=True)
        client.subscribe_voice_assistant(
            handle_start=start, handle_stop=stop, handle_audio=lambda *given: asyncio.sleep(0)
        )

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    client, loop = APIClient("127.0.0.1", port, None, noise_psk=KEY), asyncio.get_running_loop()
    ours = f"listen=127.0.0.1:{port}", f"key={KEY}", "advertise=false"
    async with media_server() as url:
        yield (
            ["backend.kind=homeassistant", *(f"homeassistant.{each}" for each in ours)],
            lambda: asyncio.run_coroutine_threadsafe(connect(), loop).result(),
        )


@asynccontextmanager
async def servers():
    async with Servers(reply=["It is noon."]) as mocks:
        yield [mocks.settings]


async def back_ends(room, corpus):
    for name, peers in {
        "`echo`": nullcontext([[]]),
        "`command`": nullcontext([["backend.kind=command", 'backend.command=["cat"]']]),
        "`pipeline`, with servers": servers(),
        "`pipeline`, with local speech": nullcontext([LOCAL]),
        "`homeassistant`": home_assistant(),
    }.items():
        async with peers as given:
            beep, reply = await asyncio.to_thread(turns, room, corpus, *given)
        if name == "`echo`":
            row("The wake word's end to the beep", beep)
        row(f"The last word to the reply, {name}", reply)


def tools(corpus, long, hours):
    one, word = SPEECH / "demo.flac", min((corpus / "wake/computer").iterdir())
    peer = timed(sys.executable, "-c", PEER_DETECTS, one)
    row("`detect`, 15 s", timed(VOICED, "detect", one), peer, "openwakeword")
    row("`eval`, 15 s", timed(VOICED, "eval", "--positive", word, "--negative", one))
    row("`learn`, one take", timed(VOICED, "learn", "computer", word))
    row("`replay`, 15 s", timed(VOICED, "replay", one))
    soundfile.write(
        sample := long.with_name("sample.wav"), soundfile.read(long, 600 * RATE)[0], RATE
    )
    peer = (timed(sys.executable, "-c", PEER_DETECTS, sample) - peer) * 6 * hours
    row(f"`detect`, {hours} h", timed(VOICED, "detect", long), peer, "openwakeword, scaled up")
    given = "--positive", corpus / "wake/alexa", "--negative", long
    row(f"`eval`, {hours} h", timed(VOICED, "eval", *given))
    row("`learn`, 60 files", timed(VOICED, "learn", "smart mirror", corpus / "wake/smart-mirror"))
    row(f"`learn`, refusing {hours} h", timed(VOICED, "learn", "computer", long))
    row(f"`replay`, {hours} h", timed(VOICED, "replay", long))


def main(corpus, hours):
    # As pip does for a user. Otherwise a start may compile, on one side and not the other.
    for code in sysconfig.get_path("purelib"), Path(__file__).parents[1] / "voiced":
        compileall.compile_dir(code, quiet=2)
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {
            f"XDG_{name}": folder for name in ("CONFIG_HOME", "STATE_HOME", "RUNTIME_DIR")
        }
        talk = np.concatenate([each[: 600 * RATE] for each in clips(corpus / "talk")[1::2]])
        with soundfile.SoundFile(long := Path(folder, "long.wav"), "w", RATE, 1) as file:
            for _ in range(hours):
                file.write(np.resize(talk, 3600 * RATE))
        print("| Wait | Median | Ratio |\n" + "|---" * 3 + "|")
        with Room() as room:
            start_and_ctl(room)
            to_sound(room, long)
            uvloop.run(back_ends(room, corpus))
        tools(corpus, long, hours)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 10)
