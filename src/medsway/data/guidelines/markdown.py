"""The elements of a Markdown or plain-text guideline."""

import re
from collections.abc import Sequence
from html import escape

from markdown_it import MarkdownIt
from markdown_it.token import Token

from medsway.core.errors import MedswayError
from medsway.data.guidelines.html import TAGS, TOO_DEEP, html_elements
from medsway.data.guidelines.outline import Element
from medsway.files.rows import cell_text

_FRONT_MATTER = re.compile(r"\A\s*---\n((?:[\w -]+:.*\n)+)---\n")
_FENCE = re.compile(r"(?m)^ *(?:`{3,}|~{3,})\w* *$")
_TYPED_BULLET = re.compile(r"(?m)^([ \t]*)[•●▪◦‣–\uf0a7\uf0b7][ \t]*")
_KNOWN_TAG = re.compile(rf"(?i)<!--|</?(?:{'|'.join(TAGS)})(?:\s*/?>|\s+[\w-]+=)")
_LITERAL = re.compile(
    r"(?<=\d)\*\*?(?=[\d(])|(?<=[^\W_]|\))\*(?=\d)|(?<=\d)\*(?=[^\W_])"  # 2*500 mg
    r"|(?<!\S)>(?= ?=? ?\d++(?![.)] ))"  # > 65 years, which would open a quotation
    r"|\[(?=\^?\w{1,20}\]:)"  # a footnote, which would define a link
)
"""Characters that Markdown would take for markup, but that a guideline means literally."""
_LITERAL_IN_TXT = re.compile(
    rf"{_LITERAL.pattern}|(?<!\*)\*(?![\s*])|(?<=[^\s*])\*(?!\*)|[_\\]|<(?=[a-zA-Z/!?])|(?<=\])\("
)
"""In plain text, only headings, lists, tables, **bold** and ~~struck~~ text are markup."""


def _tag_or_text(_renderer: object, tokens: Sequence[Token], index: int, *_: object) -> str:
    """A known tag as it is. Anything else is escaped, as in "eGFR <thirty or K>6"."""
    content = tokens[index].content
    return content if _KNOWN_TAG.match(content) else escape(content)


def markdown_elements(text: str, *, is_txt: bool = False) -> list[Element]:
    text = _FRONT_MATTER.sub(r"\1\n", _FENCE.sub("", cell_text(text)))
    text = _TYPED_BULLET.sub(r"\1- ", text if is_txt else text.replace("`", ""))
    text = (_LITERAL_IN_TXT if is_txt else _LITERAL).sub(_as_references, text)
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
    # Text that is set as code is read like any other text.
    parser.disable(["code", "fence", "backticks"])
    parser.add_render_rule("html_inline", _tag_or_text)
    try:
        tokens = parser.parse(text)
        _check_rows(tokens, text.split("\n"))
        return html_elements(parser.renderer.render(tokens, parser.options, {}))
    except RecursionError:
        raise MedswayError(TOO_DEEP) from None


def _check_rows(tokens: Sequence[Token], lines: Sequence[str]) -> None:
    """Refuses a row with more cells than its header, since Markdown would drop them."""
    columns = 0
    for token in tokens:
        columns = 0 if token.type == "table_open" else columns + (token.type == "th_open")
        if token.type == "tr_open" and token.map and columns:
            row = lines[token.map[0]].strip("> \t").removeprefix("|")
            if "".join(re.split(r"(?<!\\)\|", row)[columns:]).strip():
                raise MedswayError(f"the row '{row.strip()[:60]}' has more cells than its header")


def _as_references(found: re.Match[str]) -> str:
    """The match as HTML character references. Unlike backslashes, these also work inside HTML."""
    return "".join(f"&#{ord(character)};" for character in found[0])
