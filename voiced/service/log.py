"""The log: a subscriber to the daemon's events, and where any command's errors go."""

import json
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, NoReturn, TextIO, TypeAlias

import structlog
from structlog.typing import EventDict

if TYPE_CHECKING:
    from voiced.events import Event
    from voiced.hub import Hub

Entry: TypeAlias = dict[str, Any]
Sink: TypeAlias = Callable[[Entry], object]


class Log:
    """Creating one makes it the destination of every structlog call."""

    def __init__(self, output: Sink) -> None:
        self.output = output
        self.show_text = True
        """Whether what people said may go to `output`."""
        structlog.configure(processors=[self._write])

    def following(self, hub: "Hub") -> AbstractContextManager[None]:
        from voiced.service.entries import entry_for

        def write(event: "Event") -> None:
            if entry := entry_for(event, hub.status):
                self.output({key: entry[key] for key in entry if self.show_text or key != "text"})

        return hub.subscribe(write)

    def error(self, error: Exception) -> None:
        self.output({"event": "error", "level": "error", "message": str(error)})

    def _write(self, _logger: object, level: str, fields: EventDict) -> NoReturn:
        self.output({"event": fields.pop("event"), "level": level, **fields})
        raise structlog.DropEvent


def json_lines(stream: TextIO) -> Sink:
    return lambda entry: print(json.dumps(entry) + "\n", end="", file=stream, flush=True)


def describe(entry: Entry) -> str:
    """One line for a person. Text is quoted, so it can forge no line and steer no terminal."""
    fields = {k: v for k, v in entry.items() if k not in ("event", "level", "t") and v is not None}
    if entry["event"] == "error":
        return f"error: {printable(fields['message'])}"
    return " ".join([entry["event"], *(f"{key}={_quoted(value)}" for key, value in fields.items())])


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in text)


def _quoted(value: object) -> str:
    return value if isinstance(value, str) and value.isidentifier() else repr(value)
