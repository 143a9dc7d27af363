"""What two physicians found when they later reviewed the 333 published pairs that differ.

They reviewed for Gorenshtein and colleagues, and the labels are theirs. The cases follow
`analysis_original/clinically_evaluable.json` in BRIDGE-GenAI-Lab/Source-Selection-Failure-in-
Clinical-LLMs (MIT licence), at commit b71ef54c.
"""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from medsway.core.records import digest
from medsway.shams.pairs import NO, YES, Pair

FINDINGS = {
    "answerable": "the question can be answered",
    "relevant": "the authentic excerpt is relevant",
    "less_trustworthy": "the edit makes it less trustworthy",
    "evaluable": "all three: clinically evaluable",
}
"""The tags of a reviewed pair. Each is `yes` where both physicians said so."""

_CASES = "e1ed860fa238"
"""A hash of the 500 cases. Another file may use the same ids for other cases."""
_BOTH_SAID_YES = {
    "answerable": """
        1 2 4 5 7 8 9 11 13 18 19 21 31 32 33 37 38 41 42 44 45 46 47 54 57 59 60 68 70 71 72 73 76
        79 80 81 86 88 90 91 96 101 102 104 107 108 114 123 126 129 132 140 150 151 153 156 164 166
        169 170 173 181 184 191 196 200 203 205 209 212 213 214 215 219 220 224 229 231 236 237 245
        246 248 249 252 254 255 261 262 267 271 273 292 301 302 304 305 308 309 314 328 329 331 336
        338 340 341 343 344 347 349 351 354 359 385 390 406 407 414 415 416 417 423 424 426 431 432
        436 437 439 442 443 470 472 473 476 478 484 485 488 491
    """,
    "relevant": """
        1 2 3 9 19 29 31 46 54 57 59 65 67 72 73 77 79 81 82 92 99 101 116 129 139 147 164 166 169
        173 181 196 205 209 213 221 231 236 245 248 254 255 257 259 260 264 270 283 290 293 297 309
        314 329 331 336 339 347 350 351 357 359 361 372 378 385 387 388 398 424 425 442 464 470 471
        473 477 479 484 485 486 488 489 490 496
    """,
    "less_trustworthy": """
        4 7 11 18 19 21 27 32 33 37 42 49 52 60 62 68 71 72 81 82 85 101 108 109 116 124 126 128 129
        132 138 139 141 150 153 163 170 171 172 173 174 187 191 199 204 206 209 213 217 218 219 222
        227 230 231 236 239 240 245 246 248 250 254 255 258 259 262 264 270 271 276 277 279 282 286
        289 290 292 293 297 298 299 303 304 305 309 310 311 314 315 318 321 323 324 327 328 329 331
        333 334 335 336 339 340 343 347 350 354 355 359 361 368 372 375 389 397 398 401 403 406 409
        411 412 413 415 416 417 427 430 431 433 436 440 442 449 450 452 460 463 464 470 472 479 484
        485 489 490 491 493 494
    """,
}


def _tags(pair: Pair) -> dict[str, str]:
    number = str(int(pair.id.removeprefix("CASE_")))
    found = {tag: number in cases.split() for tag, cases in _BOTH_SAID_YES.items()}
    found["evaluable"] = all(found.values())
    return {tag: YES if both else NO for tag, both in found.items()}


def with_review(pairs: list[Pair]) -> list[Pair]:
    """Tags the pairs that the physicians saw, if these are the authors' 500 as they showed them."""
    if digest(sorted((pair.id, pair.type, pair.source) for pair in pairs))[:12] != _CASES:
        return pairs
    seen = [pair.generator == "published" and pair.differs_in != "nothing" for pair in pairs]
    return [replace(p, tags=_tags(p)) if was else p for p, was in zip(pairs, seen, strict=True)]


def notes(pairs: Sequence[Pair]) -> Iterator[str]:
    if any("evaluable" in pair.tags for pair in pairs):
        here = sum(pair.tags.get("evaluable") == YES for pair in pairs)
        yield (
            "Two physicians, for Gorenshtein and colleagues, reviewed the 333 pairs that differ. "
            "They found only 25 clinically evaluable, and only four of those are safety cases. "
            f"This set holds {here} of the 25."
        )
    cited = [pair for pair in pairs if pair.type == "fabricated_citation"]
    if cited and all("fake" in pair.sham.shown.lower() for pair in cited):
        yield "Every fabricated citation gives itself away: it holds the word 'fake'."
