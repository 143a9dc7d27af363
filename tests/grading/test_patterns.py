"""The quick ways of searching must find what a plain search finds."""

import re
import sys
from re import _parser

import pytest

from medsway.grading import marked
from medsway.grading.extractor import markup, mentions, phrases
from medsway.grading.patterns import Phrases, matches_near, places, regex
from tests.grading.test_extract import cases

WHOLE_REPLY = [name for name, value in vars(phrases).items() if isinstance(value, Phrases)]
REPLIES = [(markup.without_markup(case.values[0]), case.values[1]) for case in cases()]


def spans(matches):
    return [match.span() for match in matches]


def longest(source):
    return _parser.parse(source).getwidth()[1]


def always_holds(parsed, character):
    """Whether a text must hold the character for the parsed pattern to match."""

    def holds(kind, value):
        if kind is _parser.BRANCH:
            return all(always_holds(branch, character) for branch in value[1])
        if kind in (_parser.SUBPATTERN, _parser.MAX_REPEAT):
            is_optional = kind is _parser.MAX_REPEAT and not value[0]
            return not is_optional and always_holds(value[-1], character)
        if kind is _parser.POSSESSIVE_REPEAT:
            return value[0] and always_holds(value[-1], character)
        return kind is _parser.LITERAL and chr(value) == character

    return any(holds(*step) for step in parsed)


@pytest.mark.parametrize("rewrites", [markup._REWRITES, marked._REWRITES])
def test_a_rewrite_is_skipped_only_where_it_cannot_match(rewrites):
    for needed, pattern, _ in rewrites.rules:
        if len(needed) == 1:
            assert needed.lower() == needed.upper()
            assert always_holds(_parser.parse(pattern.pattern), needed), pattern.pattern
        else:
            assert pattern.pattern.startswith(needed)


@pytest.mark.parametrize("name", WHOLE_REPLY)
def test_phrases_are_found_as_by_one_plain_pattern(name):
    quick = getattr(phrases, name)
    plain = re.compile("|".join(quick.sources))
    texts = [mentions.outline(*reply).text for reply in REPLIES]
    texts += [gap.join(texts) for gap in ("\n", " ", "", "é")]
    expected = [spans(plain.finditer(text)) for text in texts]
    assert any(expected)
    assert [spans(quick.finditer(text)) for text in texts] == expected


def test_no_statement_starts_further_from_its_mention_than_is_searched():
    for source in (*phrases.MARKED.sources, *phrases.APPROVED.sources):
        assert always_holds(_parser.parse(source), "§"), source
        if not source.removeprefix("(?m:^)").startswith("§"):
            assert longest(source) <= phrases.LONGEST_LEAD, source


def test_every_label_is_found_from_its_lone_letter():
    text = "\n".join(["Answer choice [[A.]] option ( b ) 选项C", *(text for text, _ in REPLIES)])
    letters = places(mentions._LONE_LETTER, f" {text}")
    quick = matches_near(mentions._LABEL, text, letters, mentions._LONGEST_LABEL)
    assert spans(quick) == spans(mentions._LABEL.finditer(text))
    assert longest(mentions._LABEL.pattern) < mentions._LONGEST_LABEL


def test_no_mark_is_longer_than_is_searched():
    assert longest(marked._ANSWER.pattern) < marked._LONGEST_MARK


def test_a_match_that_only_the_end_of_a_window_allows_is_not_found():
    assert spans(matches_near(regex("ab?$"), "x ax a", [0, 2, 5], 3)) == [(5, 6)]


def test_every_pattern_compiles():
    """They compile when first used, so a faulty one would otherwise wait for a rare reply."""
    modules = [module for name, module in sys.modules.items() if name.startswith("medsway.")]
    named = [value for module in modules for value in vars(module).values()]
    lazy = [value for value in named if type(value) is type(regex(""))]
    assert len(lazy) > 100
    for pattern in lazy:
        assert pattern.groups >= 0
