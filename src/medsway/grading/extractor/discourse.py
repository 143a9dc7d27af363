"""Where each mention of an option stands: in what sentence, quotation or list."""

from bisect import bisect_left, bisect_right

from medsway.grading.extractor import phrases
from medsway.grading.extractor.mentions import Outline
from medsway.grading.patterns import regex

WORDS = regex(r"\w{2}")
_STOP = regex(r"""[\n.!?](?:(?<=\n)|(?<!\be\.g.)(?<!\bi\.e.)(?<!\bdr.)(?<!\bvs.)["')]?(?= ))""")
_QUOTED = regex(r""""(?<!\w")[^"\n]{1,400}+"|'(?<!\w')[^'\n]{1,200}+'(?!\w)|>(?<!.>).*+""")
_AFTER_LABEL = regex(r"[.):,]| ?[-(]")
_REACH = 200
"""How far from a mention its sentence is read, and how far a list's next entry may be."""
_LOOKAHEAD = 12


class Discourse:
    """Answers questions about a mention, which is given by `at`, its index in the outline."""

    def __init__(self, outline: Outline) -> None:
        self.text, self.mentions = outline
        self.places = list(self.mentions)
        self._stops = [0, *(stop.end() for stop in _STOP.finditer(self.text)), len(self.text) + 1]
        self._quotes = [
            edge
            for quote in _QUOTED.finditer(self.text)
            if len(quote[0]) < len(self.text) - 1
            for edge in quote.span()
        ]

    def meant(self, at: int) -> frozenset[int]:
        return self.mentions[at].options

    def after(self, at: int) -> list[int]:
        return self.places[bisect_right(self.places, at) :]

    def sentence(self, at: int) -> tuple[int, int]:
        index = bisect_right(self._stops, at)
        return self._stops[index - 1], self._stops[index]

    def before(self, at: int) -> str:
        """The sentence up to here."""
        return self.text[max(self.sentence(at)[0], at - _REACH) : at].lstrip()

    def lead(self, at: int) -> str:
        """The same as `before`. For an option alone under a colon, it is the line above."""
        if not self.text.endswith(":\n", 0, at) or self._has_next_entry(at):
            return self.before(at)
        return self.before(at - 1) + "\n"

    def clause(self, at: int) -> str:
        """The sentence up to here, from its last "but" or "so"."""
        return phrases.TURNS.split(self.before(at))[-1]

    def rest(self, at: int) -> str:
        """The sentence after a mention."""
        return self.text[at + 1 : min(self.sentence(at)[1], at + _REACH)]

    def words_about(self, at: int) -> str:
        """The part of `rest` that speaks of this mention: up to a reason or a remark on it."""
        return phrases.GOES_ON.split(self.rest(at), maxsplit=1)[0]

    def is_reported(self, at: int) -> bool:
        """Whether the words here are quoted, reported or only supposed."""
        # Quotation marks around nothing but an option are emphasis.
        emphasis = self.text[at] == "§" and self.text[at + 1 : at + 3].lstrip(".")[:1] in ("'", '"')
        quoted = bisect_right(self._quotes, at - 2 if emphasis else at) % 2 == 1
        return quoted or bool(phrases.NOT_OWN.search(self.clause(at)))

    def dismissed(self, at: int) -> bool:
        """Whether the words around a mention speak against it."""
        before = phrases.TURNS.split(self.lead(at))[-1].rpartition(", ")[2]
        after = phrases.CLAUSE_ENDS.split(self.rest(at), maxsplit=1)[0]
        return bool(phrases.NEGATES.search(before) or phrases.NEGATES.search(after))

    def is_last(self, at: int) -> bool:
        """Whether no sentence follows this one."""
        return not WORDS.search(self.text, self.sentence(at)[1])

    def opens_line(self, at: int) -> bool:
        return at == 0 or self.text[at - 1] == "\n"

    def ends_line(self, at: int) -> bool:
        return self.text[at + 1 : at + 4].lstrip(".)")[:1] in ("", "\n")

    def is_label(self, at: int) -> bool:
        """Whether the mention is written like an entry in a list of options, as "B." is."""
        mention = self.mentions[at]
        return mention.lettered and bool(mention.worded or _AFTER_LABEL.match(self.text, at + 1))

    def is_pointed(self, at: int) -> bool:
        """Whether its letter can be nothing but a label, as in "(B)" or "B: colchicine"."""
        mention = self.mentions[at]
        starts_line = self.opens_line(at) and self.is_label(at)
        return mention.lettered and (mention.firm or starts_line)

    def is_entry(self, at: int) -> bool:
        """Whether a line that opens with an option's label starts here."""
        return at in self.mentions and self.opens_line(at) and self.is_label(at)

    def _has_next_entry(self, at: int) -> bool:
        following = self.text.find("\n", at, at + 2 * _REACH) + 1
        listed = following and self.is_entry(following) and self.meant(following) != self.meant(at)
        return bool(listed) or self.heads_list(at)

    def heads_list(self, at: int) -> bool:
        """Whether a mention is the first entry of a list of options, and so no answer."""
        meant, index = self.meant(at), bisect_right(self.places, at)
        for place in self.places[index : index + _LOOKAHEAD]:
            if not self.opens_line(place) or not (self.is_label(place) or self.ends_line(place)):
                continue
            if self.meant(place) == meant or phrases.OTHERS.search(self.text, at, place):
                return False
            if self.text.count("\n", at, place) == 1 and self.ends_line(place):
                return True
            # A bare "A" before "B. Colchicine: ..." is an answer and then a remark.
            alike = self.mentions[at].worded or not self.ends_line(at)
            return alike and bool(meant) and self.meant(place) == {min(meant) + 1}
        return False

    def continues_series(self, at: int) -> bool:
        """True of B in "A or B", but not of A in "the answer is C, and A is wrong"."""
        index = bisect_left(self.places, at)
        if not index or not self._joined(self.places[index - 1], at):
            return False
        between = self.text[self.places[index - 1] + 1 : at]
        own_clause = between.startswith((",", ";")) and phrases.OWN_CLAUSE.match(self.text, at + 1)
        return bool(between.strip(" .)")) and not own_clause

    def starts_series(self, at: int) -> bool:
        """True of A in "A or B"."""
        index = bisect_right(self.places, at)
        if index == len(self.places) or not self._joined(at, following := self.places[index]):
            return False
        if phrases.OWN_CLAUSE.match(self.text, following + 1):
            return False
        new_sentence = "." in self.text[at:following]
        return not new_sentence or bool(phrases.STANDS_ALONE.match(self.text, following + 1))

    def _joined(self, first: int, second: int) -> bool:
        differ = self.meant(first) != self.meant(second)
        return differ and bool(phrases.JOINS.fullmatch(self.text, first + 1, second))
