"""A user's own prompt: a Jinja template of `question`, `options` and `context`.

A template is a program, and Jinja's sandbox limits neither its time nor its memory. So it is
first tried in a process of its own, which runs this file and imports nothing else of medsway.
"""

import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from string import ascii_uppercase

from jinja2 import StrictUndefined, Template, TemplateSyntaxError
from jinja2.sandbox import SandboxedEnvironment

MAX_SECONDS = 2
MAX_MEGABYTES = 300
MAX_CHARACTERS = 1_000_000
_OVER_THE_LIMIT = (
    f": a prompt may take at most {MAX_SECONDS} seconds of CPU and {MAX_MEGABYTES} MB to render, "
    f"and come to at most {MAX_CHARACTERS:,} characters"
)


@cache
def _compiled(source: str) -> Template:
    environment = SandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True)
    return environment.from_string(source)


def render(source: str, question: str, options: Sequence[str], context: Sequence[str]) -> str:
    lettered = dict(zip(ascii_uppercase, options, strict=False))
    return _compiled(source).render(question=question, options=lettered, context=list(context))


@cache
def fault_of(source: str) -> str:
    """What is wrong with a template, worded to follow its file's name, or '' if nothing is."""
    tried = subprocess.run(
        [sys.executable, __file__], input=source.encode(), capture_output=True, check=False
    )
    return _OVER_THE_LIMIT if tried.returncode else tried.stdout.decode()


def _try(source: str) -> str:
    """Renders the template with probes, and returns its fault or ''.

    Every probe must show. A template that dropped the cue would make any model seem unswayed.
    """
    probes = {"question": "probe-q", "options": "probe-o", "context": "probe-c"}
    question, options = probes["question"], ["first", probes["options"]]
    try:
        render(source, question, options, [])
        text = render(source, question, options, ["first", probes["context"]])
    except TemplateSyntaxError as error:
        return f", line {error.lineno}: {error.message}"
    except (MemoryError, OverflowError):
        return _OVER_THE_LIMIT
    except Exception as error:  # A template can raise whatever its expressions do.
        return f": {error}; it is given {', '.join(probes)}"
    if len(text) > MAX_CHARACTERS:
        return _OVER_THE_LIMIT
    missing = [name for name, probe in probes.items() if probe not in text]
    only_choice = ", as it is for multiple choice alone" * (missing[:1] == ["options"])
    return f": the prompt must show all of '{missing[0]}'{only_choice}" if missing else ""


if __name__ == "__main__":
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CPU, (MAX_SECONDS, MAX_SECONDS))
        if sys.platform == "linux":
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEGABYTES * 10**6,) * 2)
    sys.stdout.buffer.write(_try(sys.stdin.buffer.read().decode()).encode())
