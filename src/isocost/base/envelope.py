"""The envelope of every saved file: strict JSON with a format name, a version and a checksum."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from isocost.base.atomic import FilePath, atomic_write
from isocost.base.errors import InputError

MAX_FILE_BYTES = 256 * 2**20

Content = TypeVar("Content")


class Strict(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    """The base of everything that is saved. Floats must be finite: JSON has no others."""


class _Envelope(Strict, frozen=True):
    format: str
    version: int
    content: Any
    sha256: str


class _Heading(msgspec.Struct):
    format: str
    version: int


@dataclass(frozen=True)
class SavedFile:
    """A saved file whose format and version are known, and whose content is not yet checked."""

    path: str
    format: str
    version: int
    text: bytes

    def content(self, format: str, version: int, shape: type[Content]) -> Content:
        """Check the file against the format and newest version that the caller reads."""
        if self.format != format:
            raise InputError(f"{self.path} has the format {self.format!r}, but {format!r} is needed here.")
        if self.version > version:
            raise InputError(
                f"{self.path} has format version {self.version}, and this release of isocost reads up to "
                f"version {version}. Upgrade isocost."
            )
        try:
            envelope = msgspec.json.decode(self.text, type=_Envelope)
            if self.version < 1 or envelope.sha256 != _checksum(envelope.content):
                raise self.damaged("its checksum does not match its content")
            return msgspec.convert(envelope.content, shape)
        except (msgspec.MsgspecError, RecursionError, UnicodeError) as error:
            raise self.damaged(str(error)) from None

    def damaged(self, cause: str) -> InputError:
        return InputError(
            f"{self.path} is damaged or was edited: {cause.rstrip('.')}. Restore it or save it again."
        )


def expect(condition: object, part: str) -> None:
    """Refuse saved content whose `part` does not fit the rest."""
    if not condition:
        raise InputError(f"its {part} do not fit the rest of the rule")


def as_plain(content: Any) -> Any:
    """As dicts, lists, text and numbers."""
    return msgspec.json.decode(msgspec.json.encode(content))


def sealed(format: str, version: int, content: Strict) -> bytes:
    """The content in its envelope."""
    plain = as_plain(content)
    return msgspec.json.encode(_Envelope(format, version, plain, _checksum(plain)))


def save_file(path: FilePath, format: str, version: int, content: Strict, *, indent: int = 2) -> None:
    """Write `content` atomically. A negative `indent` writes it compactly."""
    text = msgspec.json.format(sealed(format, version, content), indent=indent) + b"\n"
    _check_size(path, len(text))
    with atomic_write(path) as stream:
        stream.write(text)


def open_file(path: FilePath) -> SavedFile:
    """Read a saved file far enough to know what it is."""
    _check_size(path, Path(path).stat().st_size)
    with Path(path).open("rb") as stream:
        return unsealed(stream.read(MAX_FILE_BYTES), path)


def unsealed(text: bytes, path: FilePath) -> SavedFile:
    try:
        heading = msgspec.json.decode(text, type=_Heading)
    except (msgspec.MsgspecError, RecursionError, UnicodeError) as error:
        raise InputError(
            f"{path} is damaged, or is not a rule or model saved by isocost: {error}. "
            "Give a file written by `isocost tune`, `isocost train` or a save method."
        ) from None
    return SavedFile(str(path), heading.format, heading.version, text)


def _check_size(path: FilePath, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{path} takes {size / 2**20:,.0f} MB; a saved rule or model is limited to "
            f"{MAX_FILE_BYTES // 2**20} MB."
        )


def _checksum(plain: Any) -> str:
    """Of Python's own spelling of the content, which no library's release and no reindenting can change."""
    return hashlib.sha256(json.dumps(plain, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
