"""Reads one Word or PDF file in a process of its own.

A small file can unpack to gigabytes or keep its parser busy for hours. So the process has a cap on
its memory, and its parent can stop it. It prints JSON: the elements, or why it cannot read them.
"""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import msgspec

from medsway.core.errors import MedswayError, first_line
from medsway.data.guidelines.outline import Element

MAX_MEMORY = 2**30
MAX_BYTES = 50_000_000
MAX_SECONDS = 120


def elements_by_subprocess(file: Path) -> list[Element]:
    if (size := file.stat().st_size) > MAX_BYTES:
        raise MedswayError(f"it has {size:,} bytes; the limit is {MAX_BYTES:,}")
    command = [sys.executable, "-P", "-m", __name__, str(file)]
    try:
        done = subprocess.run(command, capture_output=True, timeout=MAX_SECONDS, check=True)
    except subprocess.TimeoutExpired:
        raise MedswayError(f"reading it takes longer than the limit of {MAX_SECONDS} s") from None
    except subprocess.CalledProcessError:
        raise MedswayError("it is damaged, or too large to read") from None
    found: list[Element] | str = msgspec.json.decode(done.stdout, type=list[Element] | str)
    if isinstance(found, str):
        raise MedswayError(found)
    return found


def _read(path: Path) -> list[Element] | str:
    try:
        if path.suffix.lower() == ".pdf":
            from medsway.data.guidelines.pdf.document import pdf_elements

            return pdf_elements(path)
        from medsway.data.guidelines.word.document import word_elements

        return word_elements(path)
    except ImportError:
        return "reading Word and PDF needs an extra: pip install 'medsway[documents]'"
    except MedswayError as error:
        return str(error)
    except MemoryError:
        return f"reading it takes more memory than the limit of {MAX_MEMORY // 2**20:,} MB"
    except Exception as error:  # The parsers raise errors of every kind on a damaged file.
        return f"it is damaged, locked by a password, or misnamed ({first_line(error)[:80]!a})"


if __name__ == "__main__":
    with suppress(ImportError, ValueError):  # Windows has no such cap, and macOS refuses it.
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    sys.stdout.buffer.write(msgspec.json.encode(_read(Path(sys.argv[1]))))
