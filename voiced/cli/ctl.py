"""Talk to the running daemon."""

from __future__ import annotations

import json
import os
import re
from contextlib import closing
from pathlib import Path

from voiced.cli.context import Context
from voiced.errors import Misuse, VoicedError
from voiced.service import client

TYPE_CHECKING = False
if TYPE_CHECKING:
    import argparse
    from typing import Any

_ACTIONS = """\
actions:
  status              show the state, the counters and the last turn's timings
  wake                start a turn, as the wake word does
  stop                end the turn, or with none, the music
  mute, unmute        stop listening, also after a restart; listen again
  play FILE           play a sound file once the current turn has ended
  say TEXT            speak a text once the current turn has ended
  music URL|FILE|NAME play a stream, a file, a playlist or a station
  pause, resume       pause the music; carry on with it
  volume [PERCENT|+N|-N]
                      show, set or step the volume, also after a restart
  timer [DURATION [NAME] | cancel [NAME|all]]
                      list timers, set one as in `timer 10m pizza`, or cancel
  pair                show the key and the steps for Home Assistant
  events              print each event as a line of JSON"""
_TIME_TO_START = 25
_PAIRING = """\
In Home Assistant, open Settings > Devices & services.
1. Under Discovered, add "{name}". If it is not there, choose Add integration > ESPHome,
   with the host {host} and the port {port}.
2. Enter this encryption key, and keep it secret: whoever has it can hear your requests.

   {key}"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    from argparse import RawDescriptionHelpFormatter

    parser.epilog, parser.formatter_class = _ACTIONS, RawDescriptionHelpFormatter
    parser.add_argument("words", nargs="+", metavar="ACTION", help="and its arguments")
    parser.add_argument("--json", action="store_true", help="print the status or timers as JSON")


def run(context: Context) -> int:
    as_json = context.args.json
    match context.args.words:
        case ["status"]:
            status = client.ask("status")
            print(json.dumps(status) if as_json else _describe(status))
        case ["events"]:
            events = client.Call("events", timeout=None)
            while True:
                print(json.dumps(events.reply()), flush=True)
        case ["play", file]:
            client.ask("play", timeout=None, **_sound(Path(file)))
        case ["say", *words] if words:
            if len(text := " ".join(words)) > client.LONGEST_TEXT:
                raise VoicedError(f"a text may have {client.LONGEST_TEXT} characters at most")
            client.ask("say", timeout=None, text=text)
        case ["music", *words] if words:
            _play_music(" ".join(words))
        case ["volume", *words] if len(words) <= 1:
            change = _volume_change(*words) if words else {}
            print(f"{client.ask('volume', **change)['volume']:.0%}")
        case ["timer", *words]:
            from voiced.cli import ctl_timer

            timers = ctl_timer.run(words)
            print(json.dumps(timers) if as_json else ctl_timer.describe(timers))
        case ["pair"]:
            pairing = client.ask("pair")
            print(
                _PAIRING.format(**pairing, host=" or ".join(pairing["hosts"]) or "this machine's")
            )
        case ["mute" | "unmute" as action]:
            client.tell_all(action)
        case ["wake" | "stop" | "pause" | "resume" as action]:
            client.ask(action)
        case words:
            given = (
                f"{words[0]!r} is no action, or has the wrong arguments"
                if words
                else "name an action"
            )
            raise Misuse(f"{given} (see `voiced ctl --help`)")
    return 0


def _play_music(source: str) -> None:
    is_url = re.match(r"[\w+]+:/", source)
    if is_url or not (os.path.isfile(source) or "/" in source):  # noqa: PTH113 (a name may be long)
        client.ask("music", timeout=_TIME_TO_START, text=source)
        return
    try:
        descriptor = os.open(source, os.O_RDONLY | os.O_NONBLOCK)
    except OSError as error:
        raise VoicedError(f"cannot read {source}: {error.strerror}") from None
    with closing(client.Call("music_file", timeout=_TIME_TO_START, text=Path(source).name)) as call:
        call.hand_over(descriptor)
        os.close(descriptor)
        call.reply()


def _sound(path: Path) -> dict[str, Any]:
    from voiced.audio.files import AudioFile
    from voiced.audio.frames import RATE, to_pcm16

    file = AudioFile(path, mix=True)
    if file.seconds > client.LONGEST_SOUND:
        raise VoicedError(f"{path} lasts {file.seconds:.0f} s; the limit is {client.LONGEST_SOUND}")
    rate = min(max(file.rate, RATE), client.HIGHEST_RATE)
    pcm = b"".join(map(to_pcm16, file.blocks(rate)))
    return {"rate": rate, "samples": len(pcm) // 2, "body": pcm}


def _volume_change(text: str) -> dict[str, float]:
    if not (parts := re.fullmatch(r"([+-]?)(\d*\.?\d+)%?", text)) or float(parts[2]) > 100:
        raise Misuse(f"{text} is not from 0 to 100, or a step such as +10")
    return {"step" if parts[1] else "volume": float(parts[1] + parts[2]) / 100}


def _describe(status: dict[str, Any]) -> str:
    def pairs(table: dict[str, Any] | None) -> str:
        return " ".join(f"{key}={value}" for key, value in (table or {}).items()) or "none"

    delay = status.get("echo_delay")
    rows = {
        "state": status["state"],
        "level": f"{status['level_db']} dB",
        "volume": f"{status['volume']:.0%}",
        "music": " ".join(filter(None, status.get("music", {}).values())),
        "echo": "not heard" if delay is None else f"{delay} s later than the card reports",
        "uptime": f"{status['uptime']} s, using {status['cpu_percent']}% of one core",
        "counters": pairs(status["counters"]),
        "last turn": pairs(status["last_turn"]),
    }
    return "\n".join([status["summary"], *(f"  {name:10} {text}" for name, text in rows.items())])
