"""What the daemon is doing, gathered from its events, so that it cannot disagree with the log."""

from collections import Counter

from voiced.service.logbook import Entry

_COUNTED = {
    "wake": "wakes",
    "turn": "turns",
    "frames_lost": "frames_lost",
    "device_lost": "devices_lost",
    "speaker_failed": "speaker_failures",
    "speaker_underflow": "speaker_underflows",
}
_SUCCEEDED = ("ok", "empty")
_FAILED = ("error", "timeout", "speaker_failed", "device_lost")


class Status:
    def __init__(self) -> None:
        self.state = "IDLE"
        self.device: str | None = None
        self.capturing = self.muted = self.started = False
        self.problems: dict[str, str] = {}
        self.counters = Counter(
            dict.fromkeys([*_COUNTED.values(), "overstays", "sent", "failed"], 0)
        )
        self.last_turn: Entry | None = None

    def __call__(self, entry: Entry) -> None:
        if counter := _COUNTED.get(entry["event"]):
            self.counters[counter] += entry.get("count", 1)
        match entry:
            case {"event": "state", "state": state}:
                self.state = state
            case {"event": "ready" | "device_ready", "device": device}:
                self.device, self.capturing, self.started = device, True, True
                self.problems.pop("device", None)
            case {
                "event": "device_waiting" | "device_lost" | "device_busy" | "device_lent",
                "cause": cause,
            }:
                self.capturing, self.started = False, True
                self.problems["device"] = cause
            case {"event": "microphone_silent", "cause": cause}:
                self.problems["microphone"] = cause
            case {"event": "microphone_ok"}:
                self.problems.pop("microphone", None)
            case {"event": "speaker_failed", "cause": cause}:
                self.problems["speaker"] = cause
            case {"event": "backend_failed", "stage": stage, "cause": cause}:
                self.problems["back end"] = f"{stage}: {cause}"
            case {"event": "backend_waiting", "cause": cause}:
                self.problems["back end"] = cause
            case {"event": "backend_ready"}:
                self.problems.pop("back end", None)
            case {"event": "wake_words", "words": []}:
                self.problems["wake word"] = "none is chosen"
            case {"event": "wake_words"}:
                self.problems.pop("wake word", None)
            case {"event": "mute", "muted": muted}:
                self.muted = muted
            case {"event": "turn"}:
                self._on_turn(entry)

    def _on_turn(self, entry: Entry) -> None:
        self.last_turn = {key: entry[key] for key in entry if key not in ("event", "level")}
        outcome = entry["outcome"]
        self.counters["sent"] += outcome in _SUCCEEDED and entry["trigger"] != "announcement"
        self.counters["failed"] += outcome in _FAILED
        self.counters["overstays"] += outcome == "timeout"
        if outcome == "ok":
            self.problems.pop("speaker", None)
        if outcome in _SUCCEEDED and entry["trigger"] != "announcement":
            self.problems.pop("back end", None)

    @property
    def summary(self) -> str:
        if not self.started:
            return "Starting"
        if not self.capturing:
            return f"Waiting for a device: {self.problems['device']}"
        idle = "Muted" if self.muted else "Deaf" if "microphone" in self.problems else "Listening"
        doing = idle if self.state == "IDLE" else self.state.capitalize()
        problems = (f"{part}: {cause}" for part, cause in self.problems.items())
        return "; ".join([f"{doing} on {self.device}", *problems])
