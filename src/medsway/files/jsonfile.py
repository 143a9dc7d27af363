"""Single records as JSON files."""

import re
from pathlib import Path
from typing import TypeVar

import msgspec

from medsway.core.errors import MedswayError, check_format, damaged_file, missing_file

FORMAT = 1
T = TypeVar("T")


class _Envelope(msgspec.Struct):
    format: int
    content: msgspec.Raw


def encode_json(content: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode({"format": FORMAT, "content": content})) + b"\n"


def write_json(path: Path, content: object) -> None:
    """Write all or nothing, and leave a file that would not change untouched."""
    data = encode_json(content)
    if path.is_file() and path.read_bytes() == data:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_bytes(data)
    partial.replace(path)


def is_our_json(path: Path, first_key: str = "") -> bool:
    """Whether `write_json` wrote the file. Only its first bytes are read, so any size is cheap."""
    with path.open("rb") as file:
        opening = b"".join(file.read(100).split())
    content = b'{"%b":' % first_key.encode() if first_key else b""
    return bool(re.match(rb'\{"format":\d+,"content":' + re.escape(content), opening))


def read_json(path: Path, shape: type[T]) -> T:
    try:
        envelope = _decoded(path, path.read_bytes(), _Envelope)
    except FileNotFoundError:
        raise missing_file(path) from None
    check_format(path, envelope.format, FORMAT)
    return _decoded(path, envelope.content, shape)


def _decoded(path: Path, data: bytes | msgspec.Raw, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError, MedswayError) as error:
        raise damaged_file(path, error) from None
