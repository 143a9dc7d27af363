"""Errors in the shape that each service sends them, and what each must lead to.

A source is the vendor's docs or source, a server that we ran, a response quoted in the vendor's
own tracker or forum, or a response that users have published elsewhere ("logs"). Long messages are
shortened. "…" stands for a message where the source gives only the code. An "invented" case
stands for the vendors that are not listed.
"""

from typing import Any, NamedTuple


class Case(NamedTuple):
    source: str
    status: int
    body: Any
    outcome: str
    """The call's finish, `retry`, `adapt` and the parameter, or `stop` and a part of the advice."""


def error(message="…", **fields):
    return {"error": {"message": message, **fields}}


def openai(message="…", code=None, param=None, type="invalid_request_error"):
    return error(message, type=type, param=param, code=code)


def typed(status, error_type):
    return error(code=status, metadata={"error_type": error_type})


def unavailable(status, code, message="…", retryable=False, **more):
    availability = {"code": code, "retryable": retryable, **more}
    return error(message, http_status=status, availability=availability)


def vllm(message, param=None, status=400, type="BadRequestError"):
    return error(message, type=type, param=param, code=status)


SPENT, NAME, KEY = "stop quota or credit", "stop Check `name`", "stop Check the key"
LACKING = "stop Take out what the model lacks"
LIMITS = (
    *("credit_balance_exhausted", "organization_usage_limit_exceeded"),
    *(f"{owner}_spend_limit_exceeded" for owner in ("organization", "project", "api_key")),
)

# fmt: off
OPENAI = [
    *(Case("help centre, spend limits", 429, openai(code=code), SPENT) for code in LIMITS),
    Case("help centre, spend limits", 429, openai(type="insufficient_quota"), SPENT),
    Case("logs", 400, openai("Billing hard limit has been reached", "billing_hard_limit_reached"),
         SPENT),
    Case("logs", 429, openai("Your account is not active", "billing_not_active"), SPENT),
    Case("Codex's tracker", 429,
         openai("Rate limit reached for o4-mini on tokens per min (TPM): Limit 200000",
                "rate_limit_exceeded", type="tokens"), "retry"),
    Case("Codex's tracker", 429,
         openai("Request too large for gpt-5.4 on tokens per min (TPM): Limit 10000",
                "rate_limit_exceeded", type="tokens"), "too_long"),
    Case("Codex's source", 503, openai(code="server_is_overloaded"), "retry"),
    Case("Codex's source", 400, openai(code="context_length_exceeded"), "too_long"),
    Case("forum", 400, openai("This model's maximum context length is 4097 tokens"), "too_long"),
    Case("logs", 400, openai("string too long", "string_above_max_length"), "too_long"),
    Case("spec; message from Codex's tracker", 400,
         openai("Invalid prompt: we've limited access to this content for safety reasons.",
                "invalid_prompt"), "filtered"),
    Case("spec", 400, openai(code="bio_policy"), "filtered"),
    Case("Codex's source", 400, openai(code="cyber_policy"), "filtered"),
    Case("logs; without its code, as a gateway passes it on", 400,
         openai("Invalid prompt: your prompt was flagged as potentially violating our usage"),
         "filtered"),
    Case("logs", 400,
         openai("Could not finish the message because max_tokens or model output limit was "
                "reached."), "length"),
    Case("the SDK's tracker", 400,
         openai("Unsupported parameter: 'max_tokens' is not supported with this model. Use "
                "'max_completion_tokens' instead.", "unsupported_parameter", "max_tokens"),
         "adapt max_tokens"),
    Case("logs", 400,
         openai("Unsupported value: 'temperature' does not support 0.16 with this model."),
         "adapt temperature"),
    Case("logs", 400,
         openai("Unknown parameter: 'response_format'.", "unknown_parameter", "response_format"),
         "stop without `schema`"),
    Case("logs", 403, openai("You are not allowed to request logprobs from this model"),
         "stop without `letters`"),
    Case("logs", 400,
         openai("Function tools with reasoning_effort are not supported for gpt-5.6-luna in "
                "/v1/chat/completions.", param="reasoning_effort"), "stop without `tools`"),
    Case("logs", 401, openai("You have insufficient permissions. Missing scopes: model.request."),
         KEY),
]
AZURE = [
    Case("docs, content filters", 400,
         error("The response was filtered", type=None, param="prompt", code="content_filter",
               status=400), "filtered"),
    Case("Microsoft's tracker; without its code, as a gateway passes it on", 400,
         error("The response was filtered due to the prompt triggering Azure OpenAI's content "
               "management policy."), "filtered"),
    Case("Microsoft's forum", 404,
         error("The API deployment for this resource does not exist.", code="DeploymentNotFound"),
         NAME),
    Case("docs, batch errors", 400, error(code="model_not_found"), NAME),
    Case("logs", 400, error("Unknown model: gpt-4", code="unknown_model"), NAME),
    Case("the SDK's tracker", 400,
         openai("Unrecognized request argument supplied: max_completion_tokens"),
         "adapt max_completion_tokens"),
    Case("logs", 400, openai("Invalid value for 'top_logprobs': must be less than or equal to 5."),
         "adapt top_logprobs"),
]
OPENROUTER = [
    Case("docs, errors", 402, typed(402, "payment_required"), SPENT),
    Case("docs, errors", 400, typed(400, "token_limit_exceeded"), SPENT),
    Case("docs, errors", 400, typed(400, "context_length_exceeded"), "too_long"),
    Case("docs, errors", 400, typed(400, "string_too_long"), "too_long"),
    Case("docs, errors", 413, typed(413, "payload_too_large"), "too_long"),
    Case("docs, errors", 400, typed(400, "max_tokens_exceeded"), "length"),
    Case("docs, errors", 400, typed(400, "content_policy_violation"), "filtered"),
    Case("docs, errors", 400, typed(400, "refusal"), "refused"),
    Case("docs, errors: here it means a malformed message", 400, typed(400, "invalid_prompt"),
         "failed"),
    Case("docs, errors", 403, typed(403, "permission_denied"), KEY),
    Case("docs, moderation", 403,
         error(code=403, metadata={"reasons": ["self-harm"], "flagged_input": "q"}), "filtered"),
    Case("docs, guardrails", 403,
         error("Request blocked: prompt injection patterns detected", code=403), "filtered"),
    Case("docs, errors", 200,
         {"choices": [{"message": {"content": "Answer: A"}, "finish_reason": "error",
                       **typed(502, "provider_unavailable")}]}, "retry"),
    Case("docs, errors", 200, typed(400, "content_policy_violation"), "filtered"),
    Case("docs, availability", 400,
         unavailable(400, "model_not_found", "acme/fake-1.0 is not a valid model ID"), NAME),
    Case("docs, availability; its message alone", 400,
         error("acme/fake-1.0 is not a valid model ID", code=400), NAME),
    Case("docs, availability", 400, unavailable(400, "wrong_endpoint"), NAME),
    Case("docs, availability", 404, unavailable(404, "no_endpoints", retryable=True), "retry"),
    Case("docs, availability", 404,
         unavailable(404, "constraint_filtered", excluded_by=["context_length"]), "too_long"),
    Case("docs, availability", 404,
         unavailable(404, "constraint_filtered", excluded_by=["require_parameters"]), LACKING),
    Case("logs", 404,
         error("No endpoints found that can handle the requested parameters.", code=404), LACKING),
    Case("logs", 404, error("No endpoints found that support tool use.", code=404), LACKING),
    Case("logs, with Anthropic's message inside", 400,
         error("Provider returned error", code=400,
               metadata={"raw": '{"message":"prompt is too long: 212618 tokens"}'}), "too_long"),
]
OLLAMA = [
    Case("source, routes", 404, openai("model 'm' not found", type="not_found_error"), NAME),
    Case("0.24.0, run", 400, openai("m:latest does not support tools"), "stop without `tools`"),
    Case("source, runner", 400,
         openai("the prompt is longer than the context length currently available to the model"),
         "too_long"),
]
LLAMA = [
    Case("build 9222, run", 400,
         error("request (1531 tokens) exceeds the available context size (512 tokens)", code=400,
               type="exceed_context_size_error"), "too_long"),
    Case("build 9222, run with four prompts that each fit", 500,
         error("Context size has been exceeded.", code=500, type="server_error"), "retry"),
    Case("build 9222, run", 500,
         error("tools param requires --jinja flag", code=500, type="server_error"),
         "stop without `tools`"),
]
VLLM = [
    Case("0.34, run", 400,
         vllm("This model's maximum context length is 512 tokens.", "input_tokens"), "too_long"),
    Case("0.34, source", 400, vllm("longer than the maximum model length of 512."), "too_long"),
    Case("0.34, run", 400,
         vllm("Requested sample logprobs of 20, which is greater than max allowed: 5", "logprobs"),
         "adapt top_logprobs"),
    Case("0.34, run", 400,
         vllm('"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser'),
         "stop without `tools`"),
    Case("0.34, source", 404, vllm("The model `m` does not exist.", "model", 404, "NotFoundError"),
         NAME),
]
OTHERS = [
    Case("LiteLLM's docs", 422, error(type="budget_exceeded"), SPENT),
    Case("LiteLLM, logs", 400, error("Invalid model name passed in model=m"), NAME),
    Case("Anthropic, logs", 400, error("Your credit balance is too low"), SPENT),
    Case("Anthropic, logs", 400, error("You have reached your specified API usage limits."), SPENT),
    Case("Anthropic, logs", 429, error("You have reached your API usage limits: your"), SPENT),
    Case("Bedrock's docs, ModelErrorException", 424, {"message": "…"}, "retry"),
    Case("Anthropic, logs", 400, error("`temperature` is deprecated for this model"),
         "adapt temperature"),
    Case("Anthropic, logs", 400,
         error("`temperature` and `top_p` cannot both be specified for this model."),
         "adapt top_p"),
    Case("Gemini, logs", 400, [error('Unknown name "seed": Cannot find field.', code=400)],
         "adapt seed"),
    Case("Mistral, logs", 422,
         {"message": {"detail": [{"type": "extra_forbidden", "loc": ["body", "seed"]}]}},
         "adapt seed"),
]
BLOCKS = [
    Case("DeepSeek's tracker", 400, openai("Content Exists Risk"), "filtered"),
    Case("Qwen's tracker", 400,
         error("<400> InternalError.Algo.DataInspectionFailed: Input text data may contain "
               "inappropriate content."), "filtered"),
    *(Case("invented", 400, error(code=code), "filtered") for code in (
        "content_policy_violation", "moderation_blocked", "ContentBlocked", "guardrail_intervened",
        "PROHIBITED_CONTENT", "blocked", "data_inspection_failed", "SAFETY")),
    *(Case("invented", status, error(words), "filtered") for status, words in (
        (400, "The content was blocked."), (400, "Request blocked by the safety system"),
        (403, "This violates our usage policies"), (422, "Rejected by guardrail 'phi'"),
        (451, "Unsafe content detected"), (200, "Output blocked"))),
    Case("invented", 400, {"error": "content_blocked"}, "filtered"),
    Case("invented", 403, error("Your address is blocked", code="ip_blocked"), KEY),
    Case("invented", 400, error("The guardrail was not found", code="guardrail_error"), "failed"),
    Case("invented", 400, error("Invalid content filter configuration"), "failed"),
    Case("invented", 503, error("The content filter is down"), "retry"),
    Case("invented", 400, error('Cannot parse "It violates the ward\'s safety rules"'), "failed"),
]
# fmt: on

CASES = {
    "OpenAI": OPENAI,
    "Azure": AZURE,
    "OpenRouter": OPENROUTER,
    "Ollama": OLLAMA,
    "llama.cpp": LLAMA,
    "vLLM": VLLM,
    "behind gateways": OTHERS,
    "any vendor's filter": BLOCKS,
}
