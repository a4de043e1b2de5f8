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
  music URL|FILE|NAME
                      play a stream, a file, a playlist or a station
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
1. Under Discovered, add "{name}". If it is not there, choose
   Add integration > ESPHome, with the port {port} and the host
   {host}.
2. Enter this encryption key, and keep it secret: whoever has it can hear
   your requests.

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
            if _is_url(file):
                raise Misuse("`play` takes a file. For a URL, use `voiced ctl music`")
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
            host = " or ".join(pairing["hosts"]) or "(this machine has no address yet)"
            print(_PAIRING.format(**pairing, host=host))
        case ["mute" | "unmute" as action]:
            client.tell_all(action)
        case ["wake" | "stop" | "pause" | "resume" as action]:
            client.ask(action)
        case words:
            raise Misuse(f"{_objection(words)} (see `voiced ctl --help`)")
    return 0


def _objection(words: list[str]) -> str:
    if not words:
        return "name an action"
    for usage in re.findall(r"(?m)^  (\S.*?)(?:  |$)", _ACTIONS):
        if words[0] in re.findall(r"(?:^|, )(\w+)", usage):
            return f"write `voiced ctl {words[0] if ',' in usage else usage}`"
    return f"{words[0]!r} is no action"


def _play_music(source: str) -> None:
    is_path = os.path.isfile(source) or "/" in source  # noqa: PTH113 (a name may be long)
    if _is_url(source) or not is_path:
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
    from voiced.audio.files import to_be_played
    from voiced.audio.frames import to_pcm16

    pcm = bytearray()
    for piece in to_be_played(path, client.LONGEST_SOUND):
        pcm += to_pcm16(piece.samples)
    if len(pcm) // 2 > client.LONGEST_SOUND * piece.rate:
        raise VoicedError(f"{path} is too long: the limit is {client.LONGEST_SOUND} s")
    return {"rate": piece.rate, "samples": len(pcm) // 2, "body": pcm}


def _is_url(text: str) -> bool:
    return bool(re.match(r"[\w+]+:/", text))


def _volume_change(text: str) -> dict[str, float]:
    if not (parts := re.fullmatch(r"([+-]?)(\d*\.?\d+)%?", text)) or float(parts[2]) > 100:
        raise Misuse(f"{text} is not from 0 to 100, or a step such as +10")
    if 0 < float(parts[2]) < 1:
        raise Misuse(f"the volume is in per cent: write {parts[1]}{100 * float(parts[2]):g}")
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
