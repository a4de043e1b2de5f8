"""Where voiced keeps things, and how it reads and writes them. `voiced ctl` must start fast."""

from __future__ import annotations

import os
from pathlib import Path

from voiced.errors import VoicedError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

JOIN_THE_GROUP = "run `sudo usermod -aG voiced $USER` and log in again"
_SIZE_LIMIT = 1 << 20


def xdg(variable: str, default: str) -> Path:
    """voiced's folder under an XDG base directory."""
    return Path(os.environ.get(variable) or Path(default).expanduser()) / "voiced"


def state_folder() -> Path:
    """systemd names the service's. A person's own daemon keeps its state apart."""
    return _from_systemd("STATE_DIRECTORY") or xdg("XDG_STATE_HOME", "~/.local/state")


def control_socket() -> Path:
    folder = _from_systemd("RUNTIME_DIRECTORY")
    if not folder and os.access(os.environ.get("XDG_RUNTIME_DIR", ""), os.W_OK):
        folder = xdg("XDG_RUNTIME_DIR", "")
    return (folder or state_folder()) / "control.sock"


def _from_systemd(variable: str) -> Path | None:
    return Path(folders.partition(":")[0]) if (folders := os.environ.get(variable)) else None


def read_toml(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_SIZE_LIMIT + 1)
        if len(text) > _SIZE_LIMIT:
            raise VoicedError(f"{path} is over 1 MiB, too large to be settings")
        return tomllib.loads(text)
    except OSError as error:
        is_ours = isinstance(error, PermissionError) and path.is_relative_to("/etc/voiced")
        fix = JOIN_THE_GROUP if is_ours else None
        raise VoicedError(f"cannot read {path}: {error.strerror}", fix) from None
    except UnicodeDecodeError:
        raise VoicedError(f"{path} is not UTF-8 text: save it again as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise VoicedError(f"{path} is not valid TOML: {error}") from None


def write_atomically(path: Path, data: bytes, mode: int = 0o644) -> None:
    """After a crash or a power cut, `path` holds either its old content or all of `data`."""
    import tempfile

    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
