"""Who this satellite is to Home Assistant. It is made once, and kept for the service's user."""

import base64
import secrets
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from voiced.errors import VoicedError
from voiced.files import write_atomically


class Identity(msgspec.Struct, frozen=True):
    format: Literal[1]
    key: Annotated[bytes, msgspec.Meta(min_length=32, max_length=32)]
    mac: str  # Home Assistant's unique id for a device. Random, so it outlasts a change of hardware

    @property
    def node(self) -> str:
        return f"voiced-{self.mac[-6:]}"


def load_identity(path: Path, own_key: str | None) -> Identity:
    try:
        if not path.exists():
            mac = "02" + secrets.token_hex(5)  # from the locally administered range
            made = Identity(1, secrets.token_bytes(32), mac)
            write_atomically(path, msgspec.json.encode(made), mode=0o600)
        identity = msgspec.json.decode(path.read_bytes(), type=Identity)
    except OSError as error:
        raise VoicedError(f"cannot keep the satellite's key in {path}: {error.strerror}") from None
    except msgspec.DecodeError as error:
        raise VoicedError(f"{path} is damaged ({error}): delete it and pair again") from None
    return Identity(1, base64.b64decode(own_key), identity.mac) if own_key else identity
