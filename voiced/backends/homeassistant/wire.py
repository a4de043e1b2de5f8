"""The device's side of ESPHome's encrypted framing. It does no I/O: bytes in, messages out.

A frame is 0x01, a 16-bit length and a body. The client sends a hello and one Noise message, and
gets the same back. From then on a body, once decrypted, is a type, a length and a protobuf.
"""

import struct
from collections.abc import Iterator
from typing import Any

from aioesphomeapi.core import MESSAGE_TYPE_TO_PROTO
from cryptography.exceptions import InvalidTag
from google.protobuf.message import DecodeError
from noise.connection import NoiseConnection
from noise.exceptions import NoiseInvalidMessage

_TYPES = {kind: number for number, kind in MESSAGE_TYPE_TO_PROTO.items()}
_HEADER = struct.Struct(">BH")
_ENVELOPE = struct.Struct(">HH")
_LARGEST_GREETING = 512  # all that a stranger can make us keep
_HANDSHAKE_LENGTH = 49


class Refused(Exception):
    """The peer must be dropped, after it has been sent `farewell`."""

    def __init__(self, cause: str, farewell: bytes = b"") -> None:
        super().__init__(cause)
        self.farewell = farewell


class Wire:
    def __init__(self, key: bytes, name: str, mac: str) -> None:
        self._key = key
        self._hello = b"\x01%b\0%b\0" % (name.encode(), mac.encode())
        self._buffer = bytearray()
        self._prologue: bytes | None = None
        self._noise: Any = None
        self.trusted = False
        """A handshake can be replayed, so only a message that decrypts proves the key."""

    def receive(self, data: bytes) -> Iterator[Any]:
        """Yields each message, and as `bytes` whatever must be sent back. Raises `Refused`."""
        self._buffer += data
        while (body := self._next_frame()) is not None:
            if self._prologue is None:
                self._prologue = b"NoiseAPIInit" + len(body).to_bytes(2) + body
                yield _frame(self._hello)
            elif self._noise is None:
                yield _frame(b"\0" + self._shake_hands(body))
            elif (message := self._open(body)) is not None:
                yield message

    def encode(self, message: Any) -> bytes:
        payload = message.SerializeToString()
        envelope = _ENVELOPE.pack(_TYPES[type(message)], len(payload))
        return _frame(self._noise.encrypt(envelope + payload))

    def _next_frame(self) -> bytes | None:
        if self._buffer and self._buffer[0] != 1:
            # An encrypted frame in reply is what makes Home Assistant ask for the key.
            raise Refused("it is not encrypted", _frame(b"\x01Bad indicator byte"))
        if len(self._buffer) < _HEADER.size:
            return None
        _, length = _HEADER.unpack_from(self._buffer)
        if length > _LARGEST_GREETING and not self.trusted:
            raise Refused("its frame is too large")
        if len(self._buffer) < (end := _HEADER.size + length):
            return None
        body = bytes(self._buffer[_HEADER.size : end])
        del self._buffer[:end]
        return body

    def _shake_hands(self, body: bytes) -> bytes:
        if len(body) != _HANDSHAKE_LENGTH or body[0]:
            raise Refused("its handshake is malformed")
        noise = NoiseConnection.from_name(b"Noise_NNpsk0_25519_ChaChaPoly_SHA256")
        noise.set_as_responder()
        noise.set_psks(self._key)
        noise.set_prologue(self._prologue)
        noise.start_handshake()
        try:
            noise.read_message(body[1:])
            reply = bytes(noise.write_message())
        except (InvalidTag, ValueError):
            raise Refused("its key is wrong", _frame(b"\x01Handshake MAC failure")) from None
        self._noise = noise
        return reply

    def _open(self, body: bytes) -> Any:
        """None for a type that is newer than the library."""
        try:
            plain = self._noise.decrypt(body)
            self.trusted = True
            kind = MESSAGE_TYPE_TO_PROTO.get(_ENVELOPE.unpack_from(plain)[0])
            return kind and kind.FromString(plain[_ENVELOPE.size :])
        except (NoiseInvalidMessage, struct.error, DecodeError):
            raise Refused("its message is damaged") from None


def _frame(body: bytes) -> bytes:
    return _HEADER.pack(1, len(body)) + body
