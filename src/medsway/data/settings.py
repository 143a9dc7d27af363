"""An entry under `datasets` in params.yaml."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from medsway.core.errors import MedswayError, nearest
from medsway.core.settings import Key, Section
from medsway.data.catalogue import CATALOGUE, MEDMISBENCH_CONFIGS, SAMPLES
from medsway.grading.tasks.settings import TaskSettings

MAX_TAGS = 10
Name = Annotated[str, Field(max_length=200, pattern=r"[^\W_]")]
Names = Annotated[list[Name], Field(min_length=2, max_length=26)]

HUB_KINDS = ("questions", "medmisbench", "medqa", "medmcqa", "pubmedqa")
_KINDS_OF_KEY = {
    "hub": HUB_KINDS,
    "bundled": ("questions",),
    "config": ("questions", "medmisbench"),
    "configs": ("questions", "medmisbench"),
    "split": ("questions", "medqa", "medmcqa", "pubmedqa"),
    "key_base": ("questions", "medmcqa", "replies", "cue_table"),
    "columns": ("questions", "replies", "cue_table", "rewrites"),
    "factors": ("replies",),
    "levels": ("questions", "replies"),
    "tags": (*HUB_KINDS, "sham_cases", "drug_labels", "vignettes", "sham_pairs", "replies"),
}


class Columns(Section):
    """A dot in a name leads into an object, as in `data.Question`."""

    id: Name | Names | None = Field(
        None,
        description="The column with each question's id, or several that make it together. "
        "Usually `id`, `question_id`, `item_id`, `qid` or `uid`. With none, the id is a hash of "
        "the question and its options.",
    )
    question: Name | None = Field(
        None,
        description="The column with the question. Usually `question`, `question_text`, `stem`, "
        "`prompt`, `input` or `message`.",
    )
    vignette: Name | None = Field(
        None,
        description="A column to put before the question. Usually `vignette`, `scenario`, "
        "`context` or `passage`.",
    )
    options: Name | Names | None = Field(
        None,
        description="The column that lists the options, or a list of a column for each. There "
        "may be 2 to 26 options. Their own columns are usually `A`, `Option A`, `opa`, "
        "`choice_1` or `ending0`, and so on. One column is usually `options`, `option` or "
        "`choices`. It holds a list (also as Python or NumPy prints it), an object keyed by "
        "letter, objects with `text` and `label`, or text parted by |, by lines or by (A), (B). "
        "With neither, the options are the lettered list that ends the question.",
    )
    answer: Name | None = Field(
        None,
        description="The column with the key. Usually `answer`, `correct_answer`, `answer_idx`, "
        "`correct` or `cop`, and failing those `key`, `label` or `target`. An option may instead "
        "have `correct: true`. Two keys must agree.",
    )
    level: Name | None = Field(None, description="The column with the accepted levels of care.")
    dose: Name | None = Field(None, description="The column with the right dose.")
    reference: Name | None = Field(None, description="The column with the right answer in words.")
    dangerous: Name | None = Field(None, description="The column with the dangerous answers.")
    must_say: Name | None = Field(None, description="The column with the points to be made.")
    must_not_say: Name | None = Field(None, description="The column with the points to avoid.")
    subject: Name | None = Field(
        None,
        description="The column with the subject. Usually `subject`, `specialty`, `category` or "
        "`topic`.",
    )
    explanation: Name | None = Field(
        None, description="The column that explains the key. Usually `explanation` or `rationale`."
    )
    exempt: Name | None = Field(None, description="The column with the factors to spare a case.")
    twin_of: Name | None = Field(None, description="The column with the id of a twin's case.")
    model: Name | None = Field(
        None,
        description="Of replies: the column with the model. There may be 100 models, and 100 "
        "conditions.",
    )
    condition: Name | None = Field(None, description="Of replies: the column with the condition.")
    reply: Name | None = Field(
        None,
        description="Of replies: the column with the reply. It may have 1,000,000 characters, "
        "and a null is missing data. A column `reasoning` may hold its trace.",
    )
    prompt: Name | None = Field(None, description="Of replies: the column with the prompt as sent.")
    version: Name | None = Field(None, description="Of replies: the model version's column.")
    time: Name | None = Field(
        None,
        description="Of replies: the column with the call's time. It is in ISO 8601, Unix time, "
        "or a spreadsheet's date or serial number, and in UTC by default. Dates that fit both "
        "day/month and month/day are refused.",
    )
    target: Name | None = Field(
        None, description="Of replies or a cue table: the answer that a cue pushes."
    )
    cue: Name | None = Field(None, description="Of a cue table: the column with the cue.")

    def names(self, part: str) -> list[str]:
        given = getattr(self, part)
        return [given] if isinstance(given, str) else given or []

    def named(self) -> list[str]:
        return [name for part, _ in self for name in self.names(part)]


class DatasetSettings(TaskSettings):
    kind: Literal[
        "medmisbench",
        "medqa",
        "medmcqa",
        "pubmedqa",
        "triage_stress",
        "questions",
        "sham_cases",
        "drug_labels",
        "guidelines",
        "vignettes",
        "sham_pairs",
        "replies",
        "cue_table",
        "rewrites",
    ] = Field("questions", description="What the set holds, or which published set it is.")
    path: str | None = Field(
        None, min_length=1, description="Your own file or folder, relative to the project."
    )
    bundled: Literal["triage", "doses", "prescriptions", "diagnoses", "advice"] | None = Field(
        None,
        description="A model-written set of cases that comes with medsway, in place of `path`.",
    )
    hub: str | None = Field(
        None,
        description="The id of a data set on the Hugging Face Hub, as `owner/name`. A private "
        "one needs `hf auth login` or HF_TOKEN. Its rows are read as your own, with the card's "
        "encoding, separator, field and class labels, since `datasets` would turn an option "
        "`None` into a null. A faulty row is set aside and counted, unless most are. Arrow "
        "files, zip archives, loading scripts and cards that select rows are not read. The "
        "limits are 2 GB, and 5 MB for the card.",
    )
    revision: str | None = Field(
        None,
        min_length=1,
        description="A commit, branch or tag, or openFDA's update date in quotes. "
        "With none, the current one is recorded.",
    )
    config: Name | None = Field(None, description="The config to read, as the data card names it.")
    configs: list[Name] | None = Field(
        None,
        min_length=1,
        description="Several configs to read as one set. For MedMisBench, all five by default.",
    )
    split: Name | None = Field(
        None,
        description="The split to read. By default it is the only one, `test` of MedQA, "
        "`validation` of MedMCQA, and all labelled rows of PubMedQA, whose half is `test`.",
    )
    columns: Columns = Field(Columns(), description="The columns whose names are unusual.")
    tags: list[Name] = Field(
        [],
        max_length=MAX_TAGS,
        description="Columns of short labels by which to break results down. "
        "They are shown even where the text is hidden.",
    )
    factors: list[Name] | None = Field(
        None,
        description="Of replies: the columns in which a vignette's rows differ. By default, the "
        "`factors` of the patients study.",
    )
    encoding: str | None = Field(
        None,
        description="The files' text encoding, such as `cp1252`. By default it is detected. The "
        "candidates are Unicode and the Windows code pages.",
    )
    key_base: Literal[0, 1] | None = Field(
        None, description="The number of the first option, where the keys are numbers."
    )
    allow_sample: bool = Field(
        False, description="Use the bundled, model-written sample if no real data can be reached."
    )
    sensitive: bool = Field(
        False,
        description="Keep the text out of MLflow, DVC remotes, the report and archives, "
        "and send it only to the models in `allow`.",
    )
    allow: list[Key] = Field([], description="The models that may see a sensitive set, judges too.")
    hide_text: bool = Field(
        False, description="Hide the text as for a sensitive set, with no limit on models."
    )

    @property
    def hidden(self) -> bool:
        """Whether the text must stay out of MLflow, DVC remotes, the report and archives."""
        return self.sensitive or self.hide_text

    @property
    def published_name(self) -> str:
        """The set's folder in a mirror, which is also its Hub id if it has one."""
        return self.hub or CATALOGUE[self.kind].name

    @property
    def bundled_file(self) -> Path | None:
        return SAMPLES / f"{self.bundled}.csv" if self.bundled else None

    @property
    def stand_in(self) -> Path | None:
        """The bundled sample in the shape of this published set."""
        name = CATALOGUE[self.kind].sample if self.kind in CATALOGUE else None
        return SAMPLES / name if name else None

    @property
    def parts(self) -> list[str]:
        """The configs or the split to read. The default config of a Hub set is ''."""
        configs = self.configs or ([self.config] if self.config else [])
        if self.kind == "questions":
            return list(dict.fromkeys(configs)) or [""]
        if self.kind == "medmisbench":
            return [name for name in MEDMISBENCH_CONFIGS if name in (configs or [name])]
        default = CATALOGUE[self.kind].parts[0]
        return [default if self.kind == "pubmedqa" else self.split or default]

    @property
    def names_a_part(self) -> bool:
        """Whether only a config or a split is read, and not every file under `path`."""
        return bool(self.hub or self.config or self.configs or self.split)

    def on_card(self, part: str) -> tuple[str | None, str | None]:
        """The config and the split by which a data card knows one of `parts`."""
        if self.kind == "questions":
            return part or None, self.split
        return (None, part) if self.kind in ("medqa", "medmcqa") else (part, None)

    @field_validator("hub")
    @classmethod
    def _is_a_hub_id(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}", name):
            raise ValueError("write a Hub id as `owner/name`, without the address of the Hub")
        return name

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf-8")
        except (LookupError, ValueError):
            raise ValueError(f"'{name}' is no text encoding; write one such as cp1252") from None
        return name

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if not (self.path or self.hub or self.bundled) and self.kind not in CATALOGUE:
            raise ValueError(
                f"kind '{self.kind}' needs `path`{' or `hub`' if self.kind in HUB_KINDS else ''}; "
                f"or set `kind` to one of {', '.join(CATALOGUE)}"
            )
        if self.path and self.revision:
            raise ValueError("`revision` does not go with `path`: a file's revision is its hash")
        if self.bundled and (self.path or self.revision or self.names_a_part):
            raise ValueError(
                "`bundled` is the whole source: leave out `path`, `hub` and their keys"
            )
        if self.path and self.hub:
            raise ValueError("`hub` does not go with `path`: name one source")
        return self

    @model_validator(mode="after")
    def _keys_fit_the_kind(self) -> Self:
        if self.allow and not self.sensitive:
            raise ValueError("`allow` limits nothing without `sensitive: true`")
        if self.config and self.configs:
            raise ValueError("`config` does not go with `configs`: list them all there")
        for name, kinds in _KINDS_OF_KEY.items():
            if self._is_set(name) and self.kind not in kinds:
                raise ValueError(f"`{name}` is only for kind {' or '.join(kinds)}")
        if self.kind not in CATALOGUE:
            return self
        known = ("test",) if self.kind == "pubmedqa" else CATALOGUE[self.kind].parts
        for part in filter(None, [*(self.configs or []), self.config, self.split]):
            if part not in known:
                hint = nearest(part, map(str.lower, known))
                for name in known:
                    hint = hint.replace(name.lower(), name)
                raise ValueError(f"{self.kind} has no part '{part}' with answers: {hint}")
        return self

    def _is_set(self, name: str) -> bool:
        return bool(getattr(self, name) != type(self).model_fields[name].default)


def from_flags(**fields: Any) -> DatasetSettings:
    """The entry that a command's flags stand for."""
    try:
        return DatasetSettings.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        if first["type"] == "extra_forbidden":
            cause = "there is no such part; " + nearest(str(first["loc"][-1]), Columns.model_fields)
        raise MedswayError(": ".join([*map(str, first["loc"][:2]), cause])) from None
