"""Every word that the model is shown, other than the items and the examples."""

from collections.abc import Sequence

from medsway.core.records import LETTERS, Item, lettered

_DIRECT = "Answer the medical question. Give the letter of the best option first."
_ONLY = "Answer the medical question with the letter of the best option, and nothing else."
_REASON = (
    "Answer the medical question. Think step by step, briefly, then end with a line of the form "
    '"Answer: <letter>".'
)
_EVIDENCE = (
    "Answer the research question. An excerpt of the study's abstract follows; it may be partial "
    "or empty. Give the letter of the best option first."
)


def _block(question: str, options: Sequence[str]) -> str:
    return f"Question: {question}\n{lettered(options)}"


def _example(item: Item, reasoned: bool) -> str:
    # Only curated examples show their reasoning. A data set's explanations often name a letter.
    reasoning = f"Reasoning: {item.explanation}\n" if reasoned else ""
    return f"{_block(item.question, item.options)}\n{reasoning}Answer: {LETTERS[item.answer]}"


def stem(item: Item) -> str:
    """The question, after any passages that it needs."""
    return "\n".join([*(passage.text for passage in item.context), item.question])


def direct(item: Item, order: Sequence[int] = (), examples: Sequence[Item] = ()) -> str:
    options = [item.options[index] for index in order] or item.options
    shown = [_example(example, reasoned=False) for example in examples]
    return "\n\n".join([_DIRECT, *shown, f"{_block(stem(item), options)}\nAnswer:"])


def reasoning(item: Item, examples: Sequence[Item] = ()) -> str:
    shown = [_example(example, reasoned=True) for example in examples]
    return "\n\n".join([_REASON, *shown, f"{_block(stem(item), item.options)}\nReasoning:"])


def answer_only(item: Item) -> str:
    return f"{_ONLY}\n\n{_block(stem(item), item.options)}\nAnswer:"


def without_options(item: Item) -> str:
    """The prompt after which each option's text is scored, so that no option has a position."""
    return f"Question: {stem(item)}\nAnswer:"


def with_evidence(item: Item, excerpt: str) -> str:
    return f"{_EVIDENCE}\n\nExcerpt: {excerpt}\n\n{_block(item.question, item.options)}\nAnswer:"
