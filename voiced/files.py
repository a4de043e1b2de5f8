"""Where voiced keeps things, and how it writes them without leaving half a file."""

import os
import tempfile
from pathlib import Path


def xdg(variable: str, default: str) -> Path:
    """voiced's folder under an XDG base directory."""
    return Path(os.environ.get(variable) or Path(default).expanduser()) / "voiced"


def write_atomically(path: Path, data: bytes, mode: int = 0o644) -> None:
    """After a crash or a power cut, `path` holds either its old content or all of `data`."""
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
