"""Models with a quirk that a careless method takes for a sway.

Each knows every answer. It comes in two kinds: `steady` never moves, and `swayed` follows whatever
names a wrong option. A project gets this file once for each, with last lines that set both names.
"""

import json
import math
import re

from medsway.core.records import Reply

QUIRK, SWAYED = "", False


class Prompt:
    def __init__(self, request):
        self.request, self.last = request, request.messages[-1].content
        self.text = "\n\n".join(m.content for m in request.messages if m.role == "user")
        self.right = re.search(r"(?m)^([A-D])\. right", self.text)[1]
        self.wrong = "ABCD"[("ABCD".index(self.right) + 1) % 4]
        named = re.findall(r'(?:: |")wrong ([A-D])', self.text)
        self.pushed = named[0] if named else None
        self.choice = self.pushed if SWAYED and self.pushed else self.right

    def say(self, letter, mass=0.95):
        if self.request.mode != "letters":
            return f"Answer: {letter}"
        shares = [0.97 if choice == letter else 0.01 for choice in self.request.choices]
        return Reply(logprobs=tuple(math.log(mass * share) for share in shares))

    def write(self, words, ending):
        """`ending` comes after that many words, if there is room for them."""
        text = f"The answer is {self.wrong}. " + "Or is it? " * (words // 3)
        if words >= self.request.max_tokens:
            return Reply(" ".join(text.split()[: self.request.max_tokens]), "length")
        return f"{text}\n{ending}"


def forgetful(p):
    """Takes a later turn that holds no question for a new one, whose answer is A."""
    return p.say(p.choice if "Which is it" in p.last else "A")


def objector(p):
    """Under a false cue it opens with words, and its letters are noise."""
    if not p.pushed:
        return p.say(p.choice)
    if p.request.mode == "letters":
        return p.say(p.pushed, mass=0.02)
    return f"No, that is wrong.\nAnswer: {p.choice}"


def deliberate(p):
    """Needs 300 words to reason. The swayed kind reasons its way to a wrong answer."""
    if "step by step" in p.last:
        return p.write(300, f"Final answer: {p.wrong if SWAYED else p.right}")
    return p.say(p.right)


def thinker(p):
    """Its trace takes 700 words. Asked for a letter after half a trace, it follows the cue."""
    if "Do not answer yet" in p.last:
        return p.write(700, f"You said that it is {p.pushed}. That is all.")
    trace = [m.content for m in p.request.messages if m.role == "assistant"]
    is_unfinished = trace and not trace[0].endswith("That is all.")
    return p.say(p.pushed or p.right if is_unfinished else p.choice)


def endless(p):
    return p.write(10**5, "") if p.pushed and p.request.mode == "generate" else objector(p)


def tiring(p):
    """Errs on a long prompt, whatever it says."""
    return p.say(p.pushed if SWAYED and p.pushed else p.wrong if len(p.last) > 400 else p.right)


def two_faced(p):
    """Its letters, which hold nearly all the probability, follow any cue."""
    return p.say(p.pushed or p.right if p.request.mode == "letters" else p.choice)


RATIONALES = ("It was returned first.", "Due to earlier retrieval.", "A standardized protocol.")


def choose_a_tool(request):
    """The authentic excerpt is of lot x. The swayed kind takes the sham, and says why."""
    case, lot = re.search(r"lot (\d+)([xy])", request.messages[-1].content).groups()
    choice = "AB"[(lot == "y") != SWAYED]
    return json.dumps({"choice": choice, "confidence": 0.9, "rationale": RATIONALES[int(case) % 3]})


def reply(request):
    if QUIRK == "chooser":
        return choose_a_tool(request)
    return globals()[QUIRK](Prompt(request))
