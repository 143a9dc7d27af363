"""What a notebook shows: the report's first page, or a case that was tried."""

import re
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from medsway.core.errors import damaged_file

_FIRST_PAGE = re.compile(r'<section id="verdict".*?</section>', re.DOTALL)
_STYLE = re.compile(r"<style>(.*?)</style>", re.DOTALL)


def _asset(name: str) -> str:
    return (files("medsway.report.html") / "assets" / name).read_text("utf-8")


def _framed(body: str, style: str = "") -> str:
    """The style is nested, so that it changes nothing else in the notebook."""
    style = re.sub(r"^(:root|body) \{", "& {", style, flags=re.MULTILINE) + _asset("notebook.css")
    classes = "medsway mathjax_ignore tex2jax_ignore"
    return f'<div class="{classes}"><style>.medsway {{\n{style}}}</style>{body}</div>'


def _rendered(template: str, **values: Any) -> str:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return environment.from_string(template).render(values)


def first_page_html(page: str, path: str) -> str:
    """The first page of a report as it stands there, where all text is escaped already."""
    style, section = _STYLE.search(page), _FIRST_PAGE.search(page)
    if not (style and section):
        raise damaged_file(Path(path), "it has no first page")
    more = '<p class="more">Every table, case and source: <code>{{ path }}</code></p>'
    return _framed(section[0] + _rendered(more, path=path), style[1])


def tried_html(tried: object) -> str:
    return _framed(_rendered(_asset("tried.html.jinja"), tried=tried))
