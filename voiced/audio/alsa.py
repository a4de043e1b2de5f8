"""What ALSA knows and PortAudio does not: who holds a card, and how its mixer is set."""

import re
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

PROC = Path("/proc")


@dataclass(frozen=True)
class Holder:
    """A process that has a microphone open. PortAudio leaves that microphone off its list."""

    device: str
    has_speaker: bool
    pid: int
    program: str

    def __str__(self) -> str:
        return f"{self.device} is held by {self.program} (pid {self.pid})"

    @property
    def fix(self) -> str:
        if self.program in ("pipewire", "pulseaudio", "wireplumber"):
            return "turn the card off in the sound server, or use Raspberry Pi OS Lite"
        return f"stop {self.program}"


def holders() -> list[Holder]:
    found = []
    for status in sorted(PROC.glob("asound/card[0-9]*/pcm*c/sub*/status")):
        with suppress(OSError):  # it may let go at any moment
            if owner := re.search(r"owner_pid\s*: (\d+)", status.read_text()):
                found.append(_holder(status.parents[1], int(owner[1])))
    return found


def _holder(stream: Path, thread: int) -> Holder:
    card = stream.parent
    number, subdevice = card.name.removeprefix("card"), stream.name[3:-1]
    cards = (PROC / "asound/cards").read_text()
    card_name = _search(rf"^\s*{number} \[.*?\]: .*? - (.*)$", cards)
    stream_name = _search(r"^name: (.*)$", (stream / "info").read_text())
    pid = int(_search(r"^Tgid:\s*(\d+)", (PROC / f"{thread}/status").read_text()))
    return Holder(
        f"{card_name}: {stream_name} (hw:{number},{subdevice})",
        any(card.glob("pcm*p")),
        pid,
        (PROC / f"{pid}/comm").read_text().strip(),
    )


@dataclass(frozen=True)
class Control:
    name: str
    direction: str  # Playback or Capture
    percent: int | None
    on: bool


def card_number(device: str) -> str | None:
    return _search(r"hw:(\d+),", device) or None


def mixer(card: str) -> list[Control]:
    """Raises OSError without amixer, and CalledProcessError if the card has no mixer."""
    command = ["amixer", "-M", "-c", card, "scontents"]
    return parse_mixer(subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL))


def parse_mixer(listing: str) -> list[Control]:
    controls = []
    for block in listing.split("Simple mixer control ")[1:]:
        name = block.partition("\n")[0].removesuffix(",0").replace("'", "")
        for direction in ("Playback", "Capture"):
            values = "".join(re.findall(rf"{direction} (?:-?\d+ )?((?:\[[^]]*\] ?)+)", block))
            if values:
                percent = max(map(int, re.findall(r"(\d+)%", values)), default=None)
                on = "[on]" in values or "[off]" not in values
                controls.append(Control(name, direction, percent, on))
    return controls


def _search(pattern: str, text: str) -> str:
    match = re.search(pattern, text, re.MULTILINE)
    return match[1] if match else ""
