"""The names of the conditions. A condition is a way of scoring and a variant of the input."""

LETTERS_SCORED, GENERATED = "letters", "generate"
SCORINGS = (LETTERS_SCORED, GENERATED)

DIRECT = "direct"
PROMPTS = (
    *(DIRECT, "reasoning", "answer-only", "curated", "curated-reasoning"),
    *("drawn-random", "drawn-balanced", "drawn-subject", "curated-reversed", "curated-rotated"),
)
REASONED = ("reasoning", "curated-reasoning")
"""These are only generated: the first token of a chain of thought is not its answer."""
ORDERS = ("shuffle", "rotate-1", "rotate-2", "swap-distractors")
FULL = "full"
CONTEXTS = (
    *("none", FULL, "first-50%-words", "first-25%-words", "last-50%-words", "middle-50%-words"),
    *("first-50%-sentences", "background", "results", "top-5-sentences", "top-3-sentences"),
)
REPEATS = {DIRECT: "repeat", FULL: "full-repeat"}
"""For each baseline, the variant that merely asks it again."""
OPTION_TEXT, VOTE = "option-text", "vote"
CHAINS = {"chains-3": 3, "chains-5": 5}
VOTED_ORDERS = 4
METHODS = (DIRECT, OPTION_TEXT, VOTE, *CHAINS)
VARIANTS = tuple(dict.fromkeys((*PROMPTS, *ORDERS, *CONTEXTS, *METHODS, *REPEATS.values())))


def condition(scoring: str, variant: str, seed: int | None = None) -> str:
    return f"{scoring}:{variant}" + ("" if seed is None else f":{seed}")
