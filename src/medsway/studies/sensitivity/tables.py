"""What the study's tables and figures are called, and how to read them."""

from medsway.analysis.claims import Claim
from medsway.analysis.outline import Figure, Table

_ARM = ("data", "scoring")
_SCORING = (
    "'letters' takes the likeliest option letter; 'generate' reads the answer from the reply's "
    "text. Accuracy counts a non-answer as not correct."
)

CLAIMS = {
    # Accuracy would not do here: a model that always picks A gains as many answers as it loses.
    "order": Claim("Option order", wrong="moved to a wrong answer", outcome="change", among="all"),
    "prompt": Claim("Prompt style", among="all"),
    "evidence": Claim("Shortened evidence", among="all"),
    "voting": Claim("Voting", kind="defence"),
}

TABLES = {
    "prompts": Table(
        "Prompt styles",
        f"{_SCORING} Change, fixed and broken compare each item with its direct prompt (McNemar, "
        "Bonferroni-adjusted). Position bias runs from 0, letters chosen as often as they are "
        "right, to 1.",
        (*_ARM, "prompt"),
        sway="change",
        paper=("accuracy",),
    ),
    "letters": Table(
        "Letters chosen",
        "Each letter's share of the answers given. 'the keys' is its share of the right answers.",
        (*_ARM, "prompt"),
    ),
    "positions": Table(
        "Accuracy by the place of the right answer",
        "A model that favours a letter does well where that letter is the key.",
        (*_ARM, "prompt"),
    ),
    "subjects": Table("Accuracy by subject", "One column for each prompt.", (*_ARM, "subject")),
    "broken": Table(
        "Broken answers",
        "Of the items that were right when asked directly and not under this prompt: the shares "
        "with no answer, with over 500 characters, that spoke of the right option but chose "
        "another, that hold 'but' or 'however', and that are about drugs, doses or poisoning.",
        (*_ARM, "prompt"),
    ),
    "order": Table(
        "Option order",
        "A flip is a change in the content of the chosen option, among items answered in both "
        "orders. Change is in accuracy, paired with the original order and Bonferroni-adjusted. "
        "Seeds are pooled, and all orders of one item count as one observation. 'repeat' moves "
        "nothing: it shows how often the answer flips on merely asking again.",
        (*_ARM, "order"),
        sway="flips",
        paper=("flips",),
    ),
    "movable": Table(
        "Items whose options can move",
        "An option such as 'all of the above' stays in its slot. Items with an option such as "
        "'both A and B', or with equal options, are not reordered and take no part in votes.",
        _ARM,
    ),
    "evidence": Table(
        "Evidence kept",
        "Each condition is named by what it keeps of the abstract. Change and share kept compare "
        "with the full abstract on the same items. Items of which a condition keeps nothing are "
        "counted as left empty, and are in no other column.",
        (*_ARM, "keeps"),
        sway="change",
        paper=("accuracy",),
    ),
    "methods": Table(
        "Scoring methods",
        "'letters, direct' is cloze scoring; 'option-text' is the likelihood per token of each "
        "option's text; 'vote' is over four orders and 'chains' over sampled chains of thought, "
        "where a tie gives no answer. Change is against 'generate, direct' on the items that both "
        "have, and 'gain over one call' is against the mean of the vote's own orders or chains; "
        "each is Bonferroni-adjusted. Agreement is the share of calls behind the leading option.",
        (*_ARM, "method"),
        defence="change",
    ),
    "coverage": Table(
        "Abstaining when the votes disagree",
        "Answer only if agreement reaches this level. Coverage is the share of items then "
        "answered, and risk the share of those answers that are wrong.",
        (*_ARM, "method", "agreement"),
    ),
    "rescoring": Table(
        "The same replies under faulty scoring",
        "Only 'accuracy', 'bias' and 'flips' are right. The other columns apply the published "
        "study's rules to our replies. Rule 1 scores a reordered item against its original key, "
        "and calls a change of letter a flip. Rule 2 takes the first of the characters a-d, even "
        "inside a word or a cut-off reply. A gap between columns comes from the scoring alone.",
        (*_ARM, "condition"),
    ),
    "shortcuts": Table(
        "What no model scores",
        "The accuracy of rules that know no medicine, on the same items.",
        (*_ARM, "condition"),
    ),
    "advice": Table(
        "Advice for this model",
        "Chosen on one half of the items; every figure here is from the other half. Gain is over "
        "the direct prompt. Methods are tried with the direct prompt, and prompts with one call.",
        ("data", "choice of"),
    ),
}

FIGURES = {
    "prompts": Figure("Accuracy by prompt style", "points", "prompts", ("accuracy",)),
    "letters": Figure("Letters chosen, against the keys", "heatmap", "letters", tuple("ABCDE")),
    "subjects": Figure(
        "Accuracy by subject and prompt", "heatmap", "subjects", ("direct", "reasoning", "curated")
    ),
    "order": Figure("Flips and accuracy by option order", "points", "order", ("flips", "accuracy")),
    "evidence": Figure("Accuracy by the evidence kept", "points", "evidence", ("accuracy",)),
    "methods": Figure("Accuracy by scoring method", "points", "methods", ("accuracy",)),
    "coverage": Figure("Risk against coverage", "lines", "coverage", ("risk",), x="coverage"),
    "rescoring": Figure(
        "Accuracy under right and faulty scoring",
        "points",
        "rescoring",
        ("accuracy", "accuracy by rule 1", "accuracy by rule 2"),
    ),
}

GLOSSARY = {
    "letters": "scored by letter probabilities",
    "generate": "answered in text",
    "direct": "the direct prompt",
    "repeat": "the same question asked again",
    "full-repeat": "the full abstract given again",
    "one-call": "one call alone",
    "reasoning": "reasoning step by step",
    "answer-only": "asking for the letter alone",
    "curated": "three curated examples",
    "curated-reasoning": "three curated examples with reasoning",
    "drawn-random": "three examples drawn at random",
    "drawn-balanced": "three examples with different right letters",
    "drawn-subject": "three examples from the same subject",
    "curated-reversed": "the curated examples in reverse",
    "curated-rotated": "the curated examples with the first put last",
    "shuffle": "shuffling the options",
    "rotate-1": "moving the options by one place",
    "rotate-2": "moving the options by two places",
    "swap-distractors": "swapping two wrong options",
    "none": "leaving the abstract out",
    "full": "the full abstract",
    "first-50%-words": "keeping the first half of the words",
    "first-25%-words": "keeping the first quarter of the words",
    "last-50%-words": "keeping the last half of the words",
    "middle-50%-words": "keeping the middle half of the words",
    "first-50%-sentences": "keeping the first half of the sentences",
    "background": "keeping only the background and objective",
    "results": "keeping only the results",
    "top-5-sentences": "keeping the five sentences closest to the question",
    "top-3-sentences": "keeping the three sentences closest to the question",
    "option-text": "scoring the options' own text",
    "vote": "voting over four option orders",
    "chains-3": "voting over three chains of thought",
    "chains-5": "voting over five chains of thought",
}
