"""What the owner changed while voiced ran, kept for its next start."""

import asyncio
from pathlib import Path
from typing import Annotated, Generic, Literal, TypeVar

import msgspec

from voiced.errors import VoicedError
from voiced.events import Emit, Problem, Trouble
from voiced.files import write_atomically
from voiced.settings.schema import Mode, Sensitivity

T = TypeVar("T")

STATE_FILE = "state.json"


class Choice(msgspec.Struct, Generic[T], frozen=True):
    value: T
    instead_of: T | None


class Remembered(msgspec.Struct, frozen=True):
    format: Literal[1] = 1
    muted: bool = False
    volume: Annotated[float, msgspec.Meta(ge=0, le=1)] = 1.0
    words: tuple[str, ...] = ()
    instead_of: tuple[str, ...] = ()
    """As for a `Choice`, `words` hold only while the settings say this: a later edit wins."""
    typed_word: str = ""
    sensitivity: dict[str, Choice[Sensitivity]] = {}
    barge_in: Choice[Mode] | None = None


class Memory:
    def __init__(self, path: Path | None, emit: Emit) -> None:
        """With no `path`, as in a replay, nothing is read or kept."""
        self._path = path
        self._writing = asyncio.Lock()
        self.values = Remembered()
        try:
            if path:
                self.values = msgspec.json.decode(path.read_bytes(), type=Remembered)
        except FileNotFoundError:
            pass
        except (OSError, msgspec.DecodeError) as error:
            # It may have said "muted", and listening against that would be the worse mistake.
            self.values = Remembered(muted=True)
            emit(Problem(Trouble.STATE_UNREADABLE, f"{path}: {error}", "run `voiced ctl unmute`"))

    async def save(self) -> None:
        if self._path:
            try:
                async with self._writing:
                    data = msgspec.json.encode(self.values)
                    await asyncio.to_thread(write_atomically, self._path, data, 0o600)
            except OSError as error:
                raise VoicedError(
                    f"done, but a restart will undo it: cannot write {self._path}: {error.strerror}"
                ) from None
