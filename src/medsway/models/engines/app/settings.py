"""The keys of `engine: http` in params.yaml."""

from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, JsonValue, field_validator, model_validator

from medsway.core.errors import first_line
from medsway.models.engines.app.template import LISTS, PLACEHOLDER, names_in, texts_in
from medsway.models.network.entry import USE_A_VARIABLE, WebEntry, check_url
from medsway.models.network.inputs import check_inputs
from medsway.models.network.secrets import is_literal_secret, is_placeholder


def _check_expression(expression: str) -> str:
    import jmespath

    try:
        jmespath.compile(expression)
    except (jmespath.exceptions.JMESPathError, RecursionError) as error:
        cause = first_line(error).rstrip(":")
        raise ValueError(f"write a JMESPath expression, such as result.text ({cause})") from None
    return expression


def _is_a_label(field: str, text: str) -> bool:
    """As in `language: {code: en}` or `department_key: cardiology`."""
    return field.lower().endswith(("code", "key")) and is_placeholder(text)


Expression = Annotated[str, AfterValidator(_check_expression)]


class HttpSettings(WebEntry):
    """An application with a JSON API of its own. Its reply is read with JMESPath expressions."""

    engine: Literal["http"] = Field(description="An application with a JSON API of its own.")
    url: str = Field(
        description='Where each request is sent, by POST. Its path may hold "{{ session }}".'
    )
    body: dict[str, JsonValue] = Field(
        description='The JSON to send. A value such as "{{ messages }}" or "{{ prompt }}" '
        "becomes that input, and one that is exactly $NAME a secret from the environment. The "
        "inputs are `messages` (the conversation, as a list of `role` and `content`), `prompt` "
        "(the last user turn), `history` (the turns before it), `system`, `passages` (the sham "
        "study's texts, as a list), `passage` (those texts joined), `session`, `max_tokens`, "
        "`temperature`, `top_p` and `seed`. A list item that holds only `passage` is sent once "
        "for each text. A system prompt or passages that the body does not name go into the "
        "conversation. With no `messages`, `history` or `session`, trials of several turns are "
        "skipped."
    )
    answer: Expression = Field(
        description="Where the reply, or each of its events, has the text. Each key that points "
        'into the reply is a JMESPath expression: "@" is a reply in plain text, and '
        "header('X-Build') a header. A reply with an `error`, or without its answer, version or "
        "session, is retried. Server-sent events, JSON Lines and Vercel's data stream are "
        "recognised. There `event` is an event's name and `data` its plain text, as in event == "
        "'token' && text. The pieces are joined, unless each repeats the text so far."
    )
    version: Expression | None = Field(
        None, description="Where the reply has the application's version."
    )
    trace: Expression | None = Field(
        None, description="Where the reply has reasoning or sources, which are kept but not read."
    )
    session: Expression | None = Field(
        None,
        description='Where the reply has the id that "{{ session }}" sends back. Left out, '
        "medsway makes up an id for each conversation. It then cannot see that one was "
        "forgotten. A conversation starts again if a turn fails or is in flight at a kill; only "
        "a 429 or a failure to connect leaves its session in use.",
    )
    first_session: str | int | None = Field(
        None,
        description='What the body has for "{{ session }}" in a first turn, such as null or "". '
        "Without this key, the field is not sent.",
    )
    session_changes: bool = Field(
        False,
        description="Whether each turn gets a new id. Otherwise a new id means a lost session.",
    )
    finish: Expression | None = Field(
        None,
        description="Where the reply says why it ended, such as `length` or `blocked`. With "
        "blocked && 'blocked', a reply whose `blocked` is true counts as filtered, even under "
        "status 400, 403, 422 or 451. So does text that a stream withdraws.",
    )
    done: Expression | None = Field(
        None,
        description="True for the last event of a stream; one without it is retried. Left out, "
        "the ending is learnt from the other streams. Give it if your streams end in several "
        "ways, or if all might be cut. A stream that reports a failure, or breaks off inside an "
        "event, is retried too.",
    )
    prompt_tokens: Expression | None = Field(
        None, description="Where the reply counts the tokens that were read."
    )
    completion_tokens: Expression | None = Field(
        None, description="Where the reply counts the tokens that were written."
    )

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        check_url(PLACEHOLDER.sub("x", url))
        if "{" in urlsplit(url).netloc:
            raise ValueError("spell out the host, since it decides where patient text may go")
        return url

    @field_validator("body")
    @classmethod
    def _check_body(cls, body: dict[str, Any]) -> dict[str, Any]:
        for field, text in texts_in(body):
            if is_literal_secret(field, text) and not _is_a_label(field, text):
                raise ValueError(f"'{field}' {USE_A_VARIABLE}")
            for found in PLACEHOLDER.finditer(text):
                if found[1] in LISTS and found[0] != text:
                    raise ValueError(f"'{field}': {found[0]} is a list, so it must stand alone")
        try:
            check_inputs(names_in(body))
        except ValueError as error:
            raise ValueError(f"the body {error}") from None
        return body

    @model_validator(mode="after")
    def _check_session(self) -> Self:
        if names_in([self.url, self.headers]) - {"session"}:
            raise ValueError("of the inputs, only {{ session }} can stand in `url` or `headers`")
        if self.session and "session" not in self.input_names:
            raise ValueError('`session` is read but never sent: put "{{ session }}" in the body')
        return self

    @property
    def address(self) -> str:
        return self.url

    @property
    def input_names(self) -> set[str]:
        """The inputs that the application is sent."""
        return names_in([self.url, self.body, self.headers])
