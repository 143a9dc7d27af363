"""Text files, in the encodings that people save them in."""

from pathlib import Path

from medsway.core.errors import MedswayError

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# Excel writes these. Given every encoding that it knows, chardet takes short files for rare ones.
# EUC-KR stands for cp949, whose rare added syllables have the same bytes as a Western µg or °C.
_WINDOWS = (*(f"cp125{n}" for n in range(9)), "cp874", "cp932", "euc_kr", "gb18030", "big5hkscs")
_DETECTED = (*_UNICODE, "utf-32-le", "utf-32-be", *_WINDOWS)


def read_bytes(path: Path, max_bytes: int) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise MedswayError(f"{path} is not a file")
        if (size := path.stat().st_size) > max_bytes:
            raise MedswayError(f"{path} has {size:,} bytes; the limit is {max_bytes:,}")
        return path.read_bytes()
    except OSError as error:
        raise MedswayError(f"{path} cannot be read: {error.strerror}") from None


def read_text(path: Path, max_bytes: int, encoding: str | None = None) -> str:
    return decode(read_bytes(path, max_bytes), path, encoding)


def encoding_of(data: bytes) -> str:
    import chardet

    found = chardet.detect(
        data, max_bytes=len(data) + 1, include_encodings=_DETECTED, compat_names=False
    )
    return found["encoding"] or "utf-8"


def decode(data: bytes, path: Path, encoding: str | None = None) -> str:
    """The text, with `\\n` for every line end. The encoding is detected unless it is given."""
    encoding = encoding or encoding_of(data)
    try:
        text = data.decode(encoding)
    except UnicodeError:
        raise MedswayError(
            f"{path} is not valid {encoding} text. Save it as UTF-8 (in Excel, 'CSV UTF-8')"
        ) from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
