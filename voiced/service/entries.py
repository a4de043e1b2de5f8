"""Gives each event the name and the fields that docs/operating.md documents."""

from voiced import events
from voiced.events import Event, Part, Presence
from voiced.hub import Status
from voiced.service.log import Entry


def entry_for(event: Event, status: Status) -> Entry | None:
    """None for an event that only the daemon needs."""
    if (entry := _named(event)) is None:
        return None
    entry = {"event": None, "level": None, "t": status.elapsed} | entry
    entry.setdefault("turn_id", status.turn)
    return {key: value for key, value in entry.items() if value is not None}


def turn_fields(turn: events.TurnDone) -> Entry:
    head = {"t": turn.time, "outcome": turn.outcome.value, "trigger": turn.trigger}
    return head | turn.figures | {"turn_id": turn.number}


def _named(event: Event) -> Entry | None:
    match event:
        case events.Started(device):
            return _entry("ready", device=device)
        case events.Ended(None, None):
            return _entry("bye")
        case events.Ended(message, None):
            return _entry("error", "error", message=message)
        case events.Ended(None, traceback):
            return _entry("crashed", "critical", traceback=traceback)
        case events.StateChanged(state):
            return _entry("state", state=state.value)
        case events.Woke(word, score):
            return _entry("wake", word=word, score=round(score, 3))
        case events.Recorded(start, end, reason):
            return _entry("utterance", start=round(start, 3), end=round(end, 3), reason=reason)
        case events.Transcribed(text, final):
            return _entry("transcript", "info" if final else "debug", text=text, final=final)
        case events.Replied(text):
            return _entry("reply", text=text)
        case events.BargedIn(mode):
            return _entry("barge_in", mode=mode)
        case events.TurnDone():
            return _entry("turn", **turn_fields(event))
        case events.MuteChanged(muted):
            return _entry("mute", muted=muted)
        case events.VolumeChanged(volume):
            return _entry("volume", volume=volume)
        case events.MusicChanged(state, source):
            return _entry("music", state=state.value, source=source)
        case events.MusicFailed(source, cause, fix):
            return _entry("music_failed", "warning", source=source, cause=cause, fix=fix)
        case events.TimerChanged(change, name, seconds):
            return _entry("timer", change=change, seconds=seconds, text=name or None)
        case events.WordsChanged(words, chosen=True):
            return _entry("wake_words", words=list(words))
        case events.SettingChosen(key, value):
            return _entry("setting", key=key, value=value)
        case events.ProfileChanged(name, barge_in):
            return _entry("profile", name=name, barge_in=barge_in)
        case events.DeviceChanged(presence, device, cause, fix):
            level = "info" if presence in (Presence.READY, Presence.LENT) else "warning"
            return _entry(f"device_{presence}", level, device=device, cause=cause, fix=fix)
        case events.DelayLearnt(seconds):
            return _entry("echo_delay", seconds=seconds)
        case events.FramesLost(count, cause):
            return _entry("frames_lost", "warning", count=count, cause=cause)
        case events.Underflowed(count):
            return _entry("speaker_underflow", "warning", count=count)
        case events.BackendFailed(stage, cause, detail):
            return _entry("backend_failed", "error", stage=stage, cause=cause, text=detail)
        case events.BackendRetried(stage, cause):
            return _entry("backend_retried", stage=stage, cause=cause)
        case events.BackendDeclined(cause):
            return _entry("backend_declined", cause=cause)
        case events.BackendAway(cause, fix, was_here):
            level = "warning" if was_here else "info"
            return _entry("backend_waiting", level, cause=cause, fix=fix)
        case events.Problem(trouble, cause, fix, about):
            return _entry(trouble.value, "warning", **about, cause=cause, fix=fix)
        case events.Mended(Part.MICROPHONE):
            return _entry("microphone_ok")
        case events.Mended(Part.BACKEND):
            return _entry("backend_ready")
    return None


def _entry(event: str, level: str = "info", /, **fields: object) -> Entry:
    return {"event": event, "level": level, **fields}
