"""What a failed call means for that call and for the run.

The responses behind these codes and phrases are in tests/models/openai/vendor_errors.py. For an
error that matches none of them, the HTTP status decides whether to retry, fail the call or stop.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from medsway.core.records import Finish
from medsway.models.network.responses import NO_RESPONSE, TOO_LARGE, Response, dig, dig_list


@dataclass(frozen=True, slots=True)
class Fault:
    """Why an attempt gave no reply, and what to do about it.

    `retry` sends the call again, `adapt` sends it with another body, and `stop` ends the run. Any
    other action becomes the `finish` of this one call.
    """

    action: Literal["retry", "adapt", "stop"] | Finish
    cause: str
    advice: str = ""
    parameter: str = ""
    limit: int | None = None
    """The most that the endpoint allows for `parameter`, if it takes it at all."""
    charged: bool = False
    """Whether the provider may bill the attempt."""
    response: Response | None = None
    """The HTTP response, if the fault was diagnosed from one."""

    @property
    def status(self) -> int | None:
        return self.response.status if self.response else None

    @property
    def busy(self) -> bool:
        return bool(self.response and self.response.busy)

    @property
    def timed_out(self) -> bool:
        return bool(self.response and self.response.timed_out)

    @property
    def retry_after(self) -> float:
        return self.response.retry_after if self.response else 0.0


_QUOTA = re.compile(
    r"insufficient_quota|credit_balance_exhausted|(spend|usage)_limit_exceeded"
    r"|billing_hard_limit|billing_not_active|budget_exceeded|credit balance is too low"
    r"|reached your (specified )?(workspace )?api usage limits"
)
_TOO_LONG = re.compile(
    r"context[ _](length|size|limit|window)|maximum model length|string_above_max_length"
    r"|(prompt|input) is too long"
)
_TOKEN_LIMIT = re.compile(r"max(imum)?_?(completion_|output_?|new_)?tokens|maximum tokens")
_TOO_HIGH = re.compile(
    r"too (large|high|big)|at most|less than|<=|exceed|(not be|is) greater|above|maximum (allowed|"
    r"value)|range|between|is limited"
)
# A filtered call is never sent again, and an error may quote the prompt. So these patterns need
# more than a single word.
_FILTER_CODE = re.compile(
    r"(content|prompt|input|output|message|response).?(block|filter|flag|policy|reject|safety)"
    r"|(blocked|flagged|harmful|prohibited|unsafe).?(content|prompt|input)|policy.?violation"
    r"|moderation|guardrail|data.?inspection|sensitive|^(safety|invalid_prompt$|(bio|cyber)_policy)"
)
_FILTER_PHRASES = re.compile(
    r"content management policy|your prompt was flagged|by content filtering|content exists risk"
)
_FILTER_WORDS = re.compile(
    r"content (safety |usage )?(polic|filter|moderation)"
    r"|(inappropriate|prohibited|sensitive|unsafe|harmful|disallowed) (content|information)"
    r"|(content|prompt|input|output|response|message) (was |is |has been )?"
    r"(blocked|flagged|filtered)"
    r"|(blocked|flagged|filtered|rejected|refused|violat\w+)\b[^.]{0,50}"
    r"(safety|moderation|guardrail|(usage|use) (polic|guideline))"
)
"""How vendors in general say that they filtered a call. Quoted text is not searched."""
_BROKEN_FILTER = re.compile(r"unavailable|time(d.)?out|not.found|does not exist|configur(ed|ation)")
_QUOTATION = re.compile(r"""(?<!\w)(['"]).*?\1(?!\w)""", re.DOTALL)
_NO_MODEL = re.compile(
    r"model_not_found|not a valid model|invalid model name|unknown_model"
    r"|model identifier is invalid"
)
_REFUSAL = re.compile(
    r"unsupported|not support|unrecognized request|unknown (parameter|name)|not allowed to request"
    r"|extra_forbidden|extra inputs are not permitted|is deprecated|cannot both|may only be set"
    r"|(unknown|unexpected|unrecognized) (field|key|property)|additional properties"
)
_TOP_LIMIT = re.compile(r"logprobs.*?(?:less than or equal to|max allowed:) (\d+)")
_OPENROUTER_TYPES: dict[str, Finish] = {
    "context_length_exceeded": "too_long",
    "string_too_long": "too_long",
    "max_tokens_exceeded": "length",
    "content_policy_violation": "filtered",
    "refusal": "refused",
}
_ADAPTABLE = (
    *("max_tokens", "max_completion_tokens", "temperature", "top_p", "seed"),
    *("stream_options", "store"),
)
_ONLY_STREAMS = re.compile(
    r"only supports? stream|\bstream\w*\W+(is required|must be|only)|stream\W+true"
    r"|(must|requires?|enable the|set) \W?stream|non-?streaming"
)
_WANTED_BACK = re.compile(
    r"(?:missing\W+(?:an?\W+)?(thought_signature|reasoning_content))"
    r"|(reasoning_content)\W+(?:is missing|in the thinking mode must be passed back)"
)
_ABILITY_WORDS = {
    "letters": ("logprobs",),
    "schema": (
        "response_format",
        "json_schema",
        "output_config.format",
        "structured_outputs",
        "text.format",
    ),
    "tools": ("tool",),
    "prefill": ("prefill", "continue_final_message"),
}
_FINISHES: dict[Finish, re.Pattern[str]] = {
    "filtered": re.compile(
        r"filter|safety|prohibited|block|guardrail|moderat|censor|sensitive|spii|recitation|policy"
    ),
    "refused": re.compile(r"refus"),
    "length": re.compile(r"length|max_?(output_)?tokens|context_window|repetition|truncat"),
    "stop": re.compile(r"^(stop|end_turn|tool_calls|tool_use)"),
}
_LONGEST_WAIT = 900
_SPENT = "The quota or credit is spent."


def advice_to_drop(ability: str) -> str:
    """Advice for an endpoint that lacks this ability."""
    return f"Give the model an `abilities` list without `{ability}`."


def finish_of(*reasons: Any) -> Finish | None:
    """What a provider's words for the end of a reply mean, if they are known."""
    words = " ".join(reason for reason in reasons if isinstance(reason, str)).lower()
    return next((finish for finish, signs in _FINISHES.items() if signs.search(words)), None)


def diagnose(
    response: Response, sent: Mapping[str, Any] | None, where: str = "`name` and `base_url`"
) -> Fault:
    """The fault that a failed response stands for.

    `sent` is the request's body, if medsway may adapt it. `where` names the keys that the user
    should check if the address is wrong.
    """
    return replace(_diagnose(response, sent, where), response=response)


def _diagnose(response: Response, sent: Mapping[str, Any] | None, where: str) -> Fault:
    status, cause, error = response.status, response.cause, response.error
    codes = (dig(error, "code"), dig(error, "type"), dig(error, "metadata", "provider_code"))
    words = " ".join(map(str, (*codes, cause))).lower()
    if status == TOO_LARGE:
        return Fault("failed", cause, charged=True)
    if status == 402 or _QUOTA.search(words):
        return Fault("stop", cause, _SPENT)
    if response.retry_after > _LONGEST_WAIT:
        minutes = response.retry_after / 60
        return Fault("stop", cause, f"It asks for a wait of {minutes:.0f} minutes.")
    if fault := _openrouter(error, cause, words):
        return fault
    # A 500 is never `too_long`: llama.cpp's "Context size has been exceeded" only means that its
    # slots have filled their shared cache.
    said = f"{dig(error, 'param')} {words}".partition("'input'")[0]  # Pydantic quotes the body.
    too_high = _TOKEN_LIMIT.search(said) and _TOO_HIGH.search(said)
    if status == 413 or (status in (400, 416, 422) and (too_high or _TOO_LONG.search(words))):
        return Fault("too_long", cause)
    if response.came_as_ok and "context_length_exceeded" in codes:
        return Fault("too_long", cause)
    if status == 429 and "request too large" in words:
        return Fault("too_long", cause)
    if "requires --" in words and "tool" in words:
        return Fault("stop", cause, advice_to_drop("tools"))
    if _is_filtered(response):
        return Fault("filtered", cause)
    if response.transient:
        charged = response.came_as_ok or (status == NO_RESPONSE and response.sent)
        return Fault("retry", cause, charged=charged and not response.busy)
    if replace(response, headers={}).transient:
        return Fault("failed", cause)  # The endpoint asks that it not be sent again.
    if status in (400, 403, 422):
        if "output limit was reached" in words:
            return Fault("length", cause)
        if sent is not None and (fault := _refusal(cause, words, dig(error, "param"), sent)):
            return fault
    if status in (401, 403, 407):
        return Fault("stop", cause, "Check the key and what it may use.")
    if status in (400, 422) and not _NO_MODEL.search(words):
        return Fault("failed", cause)
    return Fault("stop", cause, f"Check {where}.")


def _is_filtered(response: Response) -> bool:
    error, words = response.error, response.cause.lower()
    paths = (["code"], ["type"], ["status"], ["innererror", "code"], ["metadata", "provider_code"])
    codes = [str(dig(error, *path)).lower() for path in paths]
    if isinstance(error, str) and " " not in error:
        codes.append(error.lower())
    if response.web_page or not (response.status in (400, 403, 422, 451) or response.came_as_ok):
        return False
    if "content_filter" in codes or _FILTER_PHRASES.search(words):
        return True
    unquoted = _QUOTATION.sub("", words)
    says_so = (
        any(map(_FILTER_CODE.search, codes))
        or (response.status != 403 and "blocked" in codes)
        or _FILTER_WORDS.search(unquoted)
    )
    return bool(says_so) and not _BROKEN_FILTER.search(" ".join([*codes, unquoted]))


def _openrouter(error: Any, cause: str, words: str) -> Fault | None:
    """The fault that OpenRouter's own error fields name, if any. They outrank its message."""
    kind = str(dig(error, "metadata", "error_type") or dig(error, "error_type"))
    if kind in _OPENROUTER_TYPES:
        return Fault(_OPENROUTER_TYPES[kind], cause)
    if kind == "token_limit_exceeded":
        return Fault("stop", cause, _SPENT)
    guarded = dig(error, "code") == 403 and str(dig(error, "message")).startswith("Request blocked")
    if guarded or dig(error, "metadata", "flagged_input") is not None:
        return Fault("filtered", cause)
    if dig(error, "availability", "retryable"):
        return Fault("retry", cause)
    excluded_by = dig_list(error, "availability", "excluded_by")
    if excluded_by == ["context_length"]:
        return Fault("too_long", cause)
    if "require_parameters" in excluded_by or "no endpoints found that" in words:
        advice = "Take out what the model lacks, as in `extra_body: {seed: null}`, or `abilities`."
        return Fault("stop", cause, advice)
    if dig(error, "availability"):
        return Fault("stop", cause, "Check `name` and the provider preferences.")
    return None


def _refusal(cause: str, words: str, param: Any, sent: Mapping[str, Any]) -> Fault | None:
    """The fault, if the endpoint refuses a part of the body `sent` or demands another."""
    top = _TOP_LIMIT.search(words)
    if top and 0 < int(top[1]) < sent.get("top_logprobs", sent.get("logprobs", 0)):
        return Fault("adapt", cause, parameter="top_logprobs", limit=int(top[1]))
    if not sent.get("stream") and _ONLY_STREAMS.search(words):
        return Fault("adapt", cause, parameter="stream")
    if wanted := _WANTED_BACK.search(words):
        return Fault("adapt", cause, parameter=wanted[1] or wanted[2])
    asks_summary = dig(sent, "reasoning", "summary")
    if asks_summary and "summar" in f"{words} {param}":
        return Fault("adapt", cause, parameter="summary")
    if not _REFUSAL.search(words):
        return None
    # The parameter at fault is the one in `param`, or else the first that the message names.
    # Where only one of the two may be set, temperature is the one that the studies vary.
    param = "top_p" if "cannot both" in words and "top_p" in words else param
    named = [word for word in (param, *re.findall(r"\w+", words)) if word in _ADAPTABLE]
    for ability, signs in _ABILITY_WORDS.items():
        if param not in _ADAPTABLE and any(sign in words for sign in signs):
            return Fault("stop", cause, advice_to_drop(ability))
    if parameter := next((name for name in named if name in sent), None):
        return Fault("adapt", cause, parameter=parameter)
    if asks_summary and "reasoning" in words:
        return Fault("adapt", cause, parameter="summary")
    return Fault("stop", cause, "The endpoint refuses a part of the request.")
