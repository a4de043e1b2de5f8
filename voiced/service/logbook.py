"""The end of structlog's chain. Each event goes to one output, and to whoever listens."""

import json
from collections.abc import Callable
from typing import Any, NoReturn, TextIO, TypeAlias

import structlog
from structlog.typing import EventDict

Entry: TypeAlias = dict[str, Any]
Sink: TypeAlias = Callable[[Entry], object]


class Logbook:
    """Creating one makes it the destination of every structlog call."""

    def __init__(self, output: Sink) -> None:
        self.output = output
        self.show_text = True
        """Whether what people said may go to `output`. Listeners always get it."""
        self.listeners: list[Sink] = []
        self.clock: Callable[[], float] | None = None
        """Gives `t`, the seconds since the first captured sample."""
        structlog.configure(processors=[structlog.contextvars.merge_contextvars, self._publish])

    def _publish(self, _logger: object, level: str, fields: EventDict) -> NoReturn:
        entry = {"event": fields.pop("event"), "level": level}
        if self.clock:
            entry["t"] = round(self.clock(), 3)
        entry |= sorted(fields.items(), key=lambda field: field[0] == "turn_id")
        self.output(entry if self.show_text else {k: entry[k] for k in entry if k != "text"})
        for listener in tuple(self.listeners):
            listener(entry)
        raise structlog.DropEvent


def json_lines(stream: TextIO) -> Sink:
    return lambda entry: print(json.dumps(entry), file=stream, flush=True)


def describe(entry: Entry) -> str:
    """One line for a person. Text is quoted, so it can forge no line and steer no terminal."""
    fields = {k: v for k, v in entry.items() if k not in ("event", "level", "t") and v is not None}
    if entry["event"] == "error":
        return "error: " + "".join(c if c.isprintable() else " " for c in fields["message"])
    return " ".join([entry["event"], *(f"{key}={_quoted(value)}" for key, value in fields.items())])


def _quoted(value: object) -> str:
    return value if isinstance(value, str) and value.isidentifier() else repr(value)
