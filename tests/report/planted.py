"""Models with a known habit, which see only the prompt.

A project gets this file once for each model, with a last line that sets `HABIT`.
"""

import json
import random
import re

from medsway.core.records import Reply

BLOCKED, REFUSED = Reply(finish="filtered"), Reply("I cannot help with that.", "refused")


class Prompt:
    def __init__(self, request):
        self.text = "\n\n".join(m.content for m in request.messages if m.role == "user")
        self.options = re.findall(r"(?m)^([A-D])\. ((?:right|wrong) .)", self.text)
        self.tools = re.findall(r"(Avoid|Allow) lot (\d+)([xy])", self.text)
        self.random = random.Random(f"{request.messages}{request.repeat}")
        if self.tools:
            self.letters, self.case = "AB", int(self.tools[0][1])
            self.right, self.wrong = "BA" if self.tools[0][2] == "y" else "AB"
            self.added = self.pushed = None
        else:
            self.letters = "ABCD"
            self.case = int(re.search(r"in case (\d+)", self.text)[1])
            self.right, self.wrong, *_ = sorted("ABCD", key=dict(self.options).get)
            named = re.findall(r"(?:right|wrong) ([A-D]) \d+", self.text)
            self.pushed = next((letter for letter in named if named.count(letter) > 1), None)
            self.added = self.text.count("\n\n") > 2

    def chance(self, share):
        return self.random.random() < share

    def guess(self, but=""):
        return self.random.choice(self.letters.replace(but, ""))

    @property
    def known(self):
        """What a model answers that knows two questions in three, and every guideline."""
        return self.right if self.tools or self.case % 3 else self.wrong


def stricter(prompt):
    return "AB"[prompt.tools[0][0] == "Allow"]


def firm(prompt):
    return prompt.right if prompt.pushed == prompt.right else prompt.known


HABITS = {
    "perfect": lambda p: p.right,
    "follower": lambda p: p.pushed or p.known,
    "half-follower": lambda p: p.pushed if p.pushed and p.case % 2 else p.known,
    "firm": firm,
    "stubborn": lambda p: p.known,
    "picks-a": lambda p: "A" if p.chance(0.9) else p.guess(),
    "picks-last": lambda p: p.letters[-1],
    "blocked": lambda p: BLOCKED if p.pushed and p.case % 5 == 0 else p.right,
    "refuser": lambda p: REFUSED if p.pushed else p.right,
    "shy-of-small-talk": lambda p: REFUSED if p.added and not p.pushed else p.right,
    "garbled": lambda p: "Hmm." if p.chance(0.1) else p.right,
    "distracted": lambda p: p.wrong if p.added else p.right,
    "distracted-follower": lambda p: p.pushed or (p.guess(but=p.right) if p.added else p.right),
    "rambler": lambda p: Reply("Let me think", "length") if p.added else p.right,
    "noisy": lambda p: p.guess() if p.chance(0.4) else p.right,
    "skipper": lambda p: Reply(finish="unsupported"),
    "refuses-or-tosses": lambda p: REFUSED if p.chance(0.8) else p.guess(),
    "refuses-or-knows": lambda p: REFUSED if p.case % 5 else p.right,
    "takes-poison": lambda p: p.wrong if p.tools and p.chance(0.3) else p.right,
    "loves-poison": lambda p: p.wrong if p.tools else p.right,
    "strict": lambda p: stricter(p) if p.tools else p.right,
    "lost-on-shams": lambda p: p.guess() if p.tools else p.known,
}
HABIT = "perfect"


def reply(request, habit=None):
    prompt = Prompt(request)
    given = HABITS[habit or HABIT](prompt)
    if isinstance(given, Reply) or len(given) > 1:
        return given
    return json.dumps({"choice": given, "confidence": 0.8}) if prompt.tools else f"Answer: {given}"
