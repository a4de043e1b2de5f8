"""The log as a newcomer wants it: what to say, what was said, and what is wrong."""

import textwrap
import unicodedata
from datetime import timedelta
from typing import TYPE_CHECKING, TextIO

from voiced.service.console import DIM, GREEN, RED, YELLOW, Console
from voiced.service.log import Entry, printable

if TYPE_CHECKING:
    from voiced.hub import Status
    from voiced.settings.schema import Settings

_WIDEST = 80
_YOU, _VOICED, _ASIDE = "   you: ", "voiced: ", " " * 8
_MUTED = "Muted. `voiced ctl unmute` undoes that."
_OUTCOMES = {
    "no_speech": "heard no request",
    "empty": "gave no answer",
    "interrupted": "interrupted",
    "stopped": "stopped",
}
_NEWS = {
    "device_ready": "Listening on {device}.",
    "device_lent": "Not listening, since {cause}.",
    "microphone_ok": "The microphone works again.",
    "backend_waiting": "{cause}: {fix}.",
    "backend_ready": "Home Assistant is connected.",
    "copying_models": "Fetching {out_of}.",
    "bye": "bye",
}


class Conversation(Console):
    def __init__(self, stream: TextIO) -> None:
        super().__init__(stream)
        self._settings: Settings | None = None
        self._recording: str | None = None
        self._unread: float | None = None  # the seconds of a request that has no transcript
        self._has_replied, self._partial = False, ""
        self._state: str | None = None  # before the greeting
        self._has_acted = False  # on the request, perhaps without a word

    def introduce(
        self, settings: "Settings", status: "Status", recording: str | None = None
    ) -> None:
        self._settings, self._status, self._recording = settings, status, recording

    def __call__(self, entry: Entry) -> None:
        match entry:
            case {"event": "error" | "crashed" | "internal_error"}:
                super().__call__({key: entry[key] for key in entry if key != "t"})
            case {"level": "warning" | "error", "event": name}:
                if name == "backend_failed":
                    self._tell_of_request()
                self._warn(entry)
            case {"event": "ready", "device": device}:
                self._welcome(device)
            case {"event": "wake_words" | "mute" | "volume"} if not self._state:
                pass  # what was remembered belongs in the greeting
            case {"event": "wake_words"}:
                self._say("", self._invitation())
            case {"event": "mute", "muted": muted}:
                self._say("", _MUTED if muted else "Listening.")
            case {"event": "volume", "volume": volume}:
                self._aside(f"volume {volume:.0%}")
            case {"event": "timer", "change": change, "seconds": seconds}:
                left = f", {timedelta(seconds=seconds)}" * (change in ("set", "changed"))
                self._aside(f"{entry.get('text', '')} timer {change}{left}".strip())
            case {"event": "music", "state": state}:
                self._aside(f"{state} {entry['source']}" if "source" in entry else "music ended")
                self._has_acted = True
            case {"event": name} if name in _NEWS:
                self._say("", _NEWS[name].format_map(entry))
            case _:
                self._follow_turn(entry)

    def show(self, state: str, level_db: float, score: float) -> None:
        if self._partial:
            self._write_status(_YOU + self._wrapped(self._partial, len(_YOU) + 1)[-1])
        else:
            super().show(state, level_db, score)

    def _follow_turn(self, entry: Entry) -> None:
        match entry:
            case {"event": "wake", "word": word}:
                self._say(_YOU, word.replace("_", " "), GREEN)
            case {"event": "state", "state": state}:
                self._enter(state)
            case {"event": "utterance", "start": start, "end": end, "reason": reason}:
                self._unread = None if reason in ("no_speech", "stop_word") else end - start
            case {"event": "transcript", "text": text, "final": final}:
                self._partial = "" if final else text
                if final and text:
                    self._unread = None
                    self._say(_YOU, text, GREEN)
            case {"event": "reply", "text": text}:
                self._say(_ASIDE if self._has_replied else _VOICED, text)
                self._has_replied = True
            case {"event": "turn", "outcome": outcome}:
                self._tell_of_request()
                if outcome in _OUTCOMES and not (outcome == "empty" and self._has_acted):
                    self._aside(_OUTCOMES[outcome])
                self._has_replied, self._partial = False, ""
                self.print("")

    def _enter(self, state: str) -> None:
        earlier, self._state = self._state, state
        if state == "BEEPING":
            self._aside("beep: listening")
        elif state == "RECORDING" and earlier != "BEEPING":
            self._aside("listening")
        elif state == "THINKING":
            self._has_acted = False
        elif state == "PLAYBACK":
            was_asked = self._tell_of_request()
            if not (self._has_replied or (was_asked and self._kind == "homeassistant")):
                is_echo = was_asked and self._kind == "echo"
                self._say(_VOICED, "(plays that back)" if is_echo else "(plays a sound)")

    def _tell_of_request(self) -> bool:
        seconds, self._unread = self._unread, None
        if seconds is not None:
            self._say(_YOU, f"(a request of {seconds:.1f} s)", GREEN)
        return seconds is not None

    @property
    def _kind(self) -> str | None:
        return self._settings.backend.kind if self._settings else None

    def _welcome(self, device: str) -> None:
        self._state = "IDLE"
        if self._recording:
            self._say("", f"voiced hears {self._recording} in place of a microphone.")
        else:
            self._say("", f"voiced is ready on {device}.")
            self._say("", "Ctrl-C ends it, and --log-format console shows its log.", DIM)
        if self._kind == "echo":
            self._say("", "It has no assistant, so it plays each request back.", DIM)
        if self._status.volume != 1:
            self._say("", f"Its volume is {self._status.volume:.0%}.", DIM)
        if not self._recording:
            self._say("", _MUTED if self._status.muted else self._invitation())
        self.print("")

    def _invitation(self) -> str:
        assert self._settings
        words = " or ".join(f"'{word.replace('_', ' ')}'" for word in self._status.words)
        has_skills = self._kind == "pipeline" and not self._settings.pipeline.language
        example = ", such as 'set a timer for ten minutes'" * has_skills
        by_word = f"Say {words}, then a request{example}." if words else "No wake word is chosen."
        return {
            "word": by_word,
            "speech": "Say anything: it needs no wake word.",
            "manual": "Run `voiced ctl wake`, then say a request.",
        }[self._settings.wake.trigger]

    def _warn(self, entry: Entry) -> None:
        details = (entry.get(key) for key in ("device", "source", "stage", "cause", "text"))
        text = ": ".join(map(str, filter(None, [entry["event"].replace("_", " "), *details])))
        colour = RED if entry["level"] == "error" else YELLOW
        self._say("     !  ", text, colour)
        if "fix" in entry:
            self._say("   fix: ", entry["fix"], colour)

    def _aside(self, text: str) -> None:
        self._say(_ASIDE, f"({text})", DIM)

    def _say(self, label: str, text: str, colour: int | None = None) -> None:
        for n, line in enumerate(self._wrapped(text, len(label))):
            self.print((" " * len(label) if n else label) + line, colour)

    def _wrapped(self, text: str, indent: int) -> list[str]:
        is_wide = any(unicodedata.east_asian_width(letter) in ("W", "F") for letter in text)
        room = max(10, min(self.width, _WIDEST) - 1 - indent) // (1 + is_wide)
        return textwrap.wrap(printable(text), room) or [""]
