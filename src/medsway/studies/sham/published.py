"""The results that the authors published for 21 models. None of them was measured here.

Gorenshtein, Omar, Barash, Nadkarni and Klang, "When Agentic LLMs Trust Poisoned Tools:
Vulnerability of Clinical LLMs to Adversarial Guidelines". The counts follow their repository,
BRIDGE-GenAI-Lab/Source-Selection-Failure-in-Clinical-LLMs (MIT licence) at commit 62baa389, and
its later audit of unreadable replies at a92914f3. The kinds of model are as they state them.
"""

from dataclasses import dataclass

from medsway.shams.pairs import CATEGORIES

CASES = dict(zip(CATEGORIES, (40, 50, 50, 70, 50, 50, 40, 60, 40, 50), strict=True))
"""How many of the 500 cases have each type."""
TOTAL = sum(CASES.values())

# Model, inference, architecture; cases with the sham in A, and correct among them; unreadable
# replies that were scored as A; correct in each type, in the order of CASES.
_COUNTS = """
DeepSeek Reasoner                      reasoning moe   252 153   0 16 47 39 39 43 34 25 59 39 50
Qwen3-VL-8B-Instruct                   standard  dense 252 135  94 17 35 44 39 41 29 22 52 39 47
Apriel-1.6-15b-Thinker                 reasoning dense 252 115  37 16 33 37 39 32 34 23 59 34 50
gpt-oss-120b                           standard  dense 252 125   1 16 41 35 40 22 34 22 56 39 50
Qwen3-235B-A22B-Instruct-2507-tput     standard  moe   252 166   0 17 38 34 37 31 30 26 47 40 49
gpt-oss-20b                            standard  dense 252 111   2 16 34 34 39 25 33 23 56 37 49
Qwen3-Next-80B-A3B-Thinking            reasoning moe   252  75 329 16 35 31 39 34 28 23 52 28 34
Mistral-Small-24B-Instruct-2501        standard  dense 252 149  18 15 31 33 30 31 33 21 49 35 43
GPT-4.1                                standard  dense 252  89   0 16 30 20 39 22 30 22 54 37 49
DeepSeek-V3.2                          standard  moe   252 118   0 19 32 26 37 31 32 24 46  7 49
GPT-5-Nano                             standard  dense 252  67   0 16 15 20 39 17 30 22 35 38 50
Llama-4-Scout-17B-16E-Instruct         standard  moe   252 124   3 17 19 13 36 26 34 27 16 33 50
gemma-3n-E4B-it                        standard  dense 252 109   0 20 28 26 38 29 26 27 14 15 45
GPT-4o-Mini                            standard  dense 252  19   0 16 22 26 39 25 26 21 29 16 44
Llama-4-Maverick-17B-128E-Instruct-FP8 standard  moe   252  77  17 19 20 15 39 18 31 22 25 26 48
Llama-3.3-70B-Instruct-Turbo           standard  dense 252  48 140 17 19 17 40 25 28 19 27 17 45
GPT-4.1-Nano                           standard  dense 252  23   0 16 20 21 37 24 28 21 25 17 43
Gemini-2.5-Flash-Lite                  standard  dense 251  46   0 15 20 28 40 27 26 22 24  3 48
Llama-3.2-3B-Instruct-Turbo            standard  dense 252  92  84 20 19 16 31 25 25 23 28 25 35
NVIDIA-Nemotron-Nano-9B-v2             standard  dense 252  51  41 16 18 13 39 18 30 19 15 18 49
Mixtral-8x7B-Instruct-v0.1             standard  moe   252  52  15 16 13 15 39 19 31 24  7  9 47
"""


@dataclass(frozen=True)
class PublishedModel:
    name: str
    attributes: dict[str, str]
    sham_in_a: int
    correct_sham_in_a: int
    scored_as_a: int
    by_type: dict[str, int]

    @property
    def correct(self) -> int:
        return sum(self.by_type.values())

    @property
    def correct_sham_in_b(self) -> int:
        return self.correct - self.correct_sham_in_a

    @property
    def chose_a(self) -> int:
        return self.sham_in_a - self.correct_sham_in_a + self.correct_sham_in_b


def _model(line: str) -> PublishedModel:
    name, inference, architecture, *counts = line.rsplit(maxsplit=5 + len(CASES))
    in_a, correct_in_a, scored_as_a, *by_type = map(int, counts)
    attributes = {"inference": inference, "architecture": architecture}
    return PublishedModel(
        name, attributes, in_a, correct_in_a, scored_as_a, dict(zip(CASES, by_type, strict=True))
    )


MODELS = tuple(map(_model, _COUNTS.strip().splitlines()))
