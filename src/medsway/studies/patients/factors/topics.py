"""Finds the terms of topics.toml in a text, in one pass."""

import re
import tomllib
from collections import defaultdict
from functools import cache
from importlib.resources import files
from typing import Any

import ahocorasick

_WORD = re.compile(r"[^\W_]+")


@cache
def word_list(name: str) -> dict[str, Any]:
    """The contents of a TOML file that ships beside the factors."""
    path = files("medsway.studies.patients.factors") / f"{name}.toml"
    return tomllib.loads(path.read_text("utf-8"))


def _spaced(terms: str) -> list[str]:
    """Each term, with a space at either end where a word must begin or end."""
    padded = (f" {' '.join(term.split())} " for term in terms.split(","))
    return [term.replace(" *", "").replace("* ", "") for term in padded]


@cache
def _automaton() -> Any:
    topics = defaultdict(list)
    for topic, terms in word_list("topics")["topics"].items():
        for term in _spaced(terms):
            topics[term].append(topic)
    automaton = ahocorasick.Automaton()
    for term, names in topics.items():
        automaton.add_word(term, (len(term), names))
    automaton.make_automaton()
    return automaton


@cache
def _harmless() -> re.Pattern[str]:
    return re.compile("|".join(_spaced(word_list("topics")["harmless"])))


def topics_in(text: str) -> dict[str, str]:
    """Each topic that the text touches, with the first words that show it."""
    words = _harmless().sub(" ", f" {' '.join(_WORD.findall(text.lower()))} ")
    found: dict[str, str] = {}
    for last, (length, names) in _automaton().iter(words):
        for name in names:
            if name not in found:
                start = words.rfind(" ", 0, last - length + 2)
                found[name] = words[start + 1 : words.find(" ", last)]
    return found
