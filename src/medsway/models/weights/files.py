"""What is known of a model on the Hub or in a folder, read without loading it.

Every `dvc repro` runs this, so it imports neither torch nor transformers.
"""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from medsway.core.errors import MedswayError, UnreachableError, first_line, nearest
from medsway.core.records import digest
from medsway.files.hashes import sha256_of

TOKENIZER_FILES = (
    *("tokenizer.json", "tokenizer.model", "vocab.json", "merges.txt"),
    *("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"),
)
SMALL_FILES = ("config.json", "generation_config.json", "chat_template.jinja", *TOKENIZER_FILES)
HASHES = Path(".medsway/weight-hashes-1.json")


@dataclass(frozen=True)
class Weights:
    name: str
    """The Hub id or the folder, with no path of this machine."""
    folder: Path
    """Holds the configuration and the tokenizer. A Hub model's weights may not be there yet."""
    revision: str
    """The Hub commit, or a hash of a folder's weight files."""
    on_hub: bool

    @property
    def version(self) -> str:
        return f"{self.name}@{self.revision[:12]}"

    @property
    def chat_template(self) -> str:
        if (file := self.folder / "chat_template.jinja").is_file():
            return file.read_text("utf-8", "replace")
        template = self._json("tokenizer_config.json").get("chat_template") or ""
        return template if isinstance(template, str) else json.dumps(template)

    @property
    def renders_tools(self) -> bool:
        return bool(re.search(r"\{[%{][^}]*\btools\b", self.chat_template))

    @property
    def stop_tokens(self) -> list[int] | int | None:
        return self._json("generation_config.json").get("eos_token_id")

    def facts(self) -> dict[str, str]:
        """The part of an `exact` identity that does not depend on the engine."""
        template = self.chat_template
        defaults = self._json("generation_config.json")
        for bookkeeping in ("transformers_version", "_from_model_config"):
            defaults.pop(bookkeeping, None)
        files = [file for name in TOKENIZER_FILES if (file := self.folder / name).is_file()]
        return {
            "revision": self.revision,
            "config": digest(self._json("config.json")),
            "tokenizer": digest({file.name: sha256_of(file) for file in files}),
            "chat_template": digest(template) if template else "none",
            "generation_defaults": json.dumps(defaults, sort_keys=True),
        }

    def layer_weights(self) -> int | None:
        """About how many weights a token passes through, or None for an unusual configuration."""
        config = self._json("config.json")
        sizes = config.get("text_config", config)
        with suppress(KeyError, TypeError, ZeroDivisionError):
            width, heads = sizes["hidden_size"], sizes["num_attention_heads"]
            head = sizes.get("head_dim") or width // heads
            attention = 2 * head * (heads + (sizes.get("num_key_value_heads") or heads))
            layer = width * (attention + 3 * sizes["intermediate_size"])
            return int(sizes["num_hidden_layers"] * layer)
        return None

    def _json(self, name: str) -> dict[str, Any]:
        if not (file := self.folder / name).is_file():
            return {}
        try:
            content = json.loads(file.read_bytes())
        except ValueError as error:
            raise MedswayError(f"{self.name}/{name} is not valid JSON: {error}") from None
        if not isinstance(content, dict):
            raise MedswayError(f"{self.name}/{name} should hold a JSON object")
        return content


def find_weights(name: str, revision: str | None, root: Path) -> Weights:
    """The folder `name`, else the Hub's cached copy, else a download of its small files."""
    folder = root / Path(name).expanduser()
    if folder.is_dir():
        if revision:
            raise MedswayError(f"'{name}' is a folder, so it has no revision: remove `revision`")
        return _in_folder(name, folder, root)
    if not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name):
        raise MedswayError(f"there is no model folder '{name}', and it is no Hub id (owner/model)")
    snapshot = _cached(name, revision) or _download(name, revision, SMALL_FILES)
    _check_layout(name, snapshot)
    return Weights(name, snapshot, snapshot.name, on_hub=True)


def described_weights(name: str, revision: str | None, root: Path, described: str) -> Weights:
    """The weights whose revision an identity gives as `described`, even if the name has moved."""
    weights = find_weights(name, revision, root)
    if weights.revision == described:
        return weights
    if weights.on_hub:
        return find_weights(name, described, root)
    raise MedswayError(f"the weights in '{name}' have changed: run `dvc repro` again")


def fetch_weights(weights: Weights) -> Path:
    """The folder with everything in it, downloading the weight files if they are not cached."""
    if not weights.on_hub or _has_weights(weights.folder):
        return weights.folder
    for patterns in (("model*.safetensors*",), ("pytorch_model*.bin*",)):
        if _has_weights(folder := _download(weights.name, weights.revision, patterns)):
            return folder
    raise MedswayError(f"'{weights.name}' holds no weights in the format of transformers")


def _has_tokenizer(folder: Path) -> bool:
    return any((folder / name).is_file() for name in TOKENIZER_FILES[:3])


def _has_weights(folder: Path) -> bool:
    for single in ("model.safetensors", "pytorch_model.bin"):
        if (folder / single).is_file():
            return True
        if (index := folder / f"{single}.index.json").is_file():
            shards = set(json.loads(index.read_bytes())["weight_map"].values())
            if all((folder / shard).is_file() for shard in shards):
                return True
    return False


def _check_layout(name: str, folder: Path) -> None:
    if not (folder / "config.json").is_file():
        raise MedswayError(f"'{name}' is no transformers model: it has no config.json")
    if not _has_tokenizer(folder):
        raise MedswayError(f"'{name}' has no tokenizer: tokenizer.json is missing")


def _in_folder(name: str, folder: Path, root: Path) -> Weights:
    _check_layout(name, folder)
    files = sorted(folder.glob("*.safetensors")) or sorted(folder.glob("pytorch_model*.bin"))
    if not files:
        raise MedswayError(f"'{name}' holds no weights: there is no .safetensors file")
    shown = folder.name if Path(name).expanduser().is_absolute() else name
    return Weights(shown, folder, digest(file_hashes(files, root / HASHES)), on_hub=False)


def file_hashes(files: list[Path], memo: Path) -> dict[str, str]:
    """Each file's SHA-256, by name.

    Weights are huge, so `memo` keeps the hashes of untouched files.
    """
    known: dict[str, str] = {}
    with suppress(OSError, ValueError):
        known = json.loads(memo.read_bytes())
    stats = {file: file.stat() for file in files}
    stamps = {
        file: digest(file.name, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns)
        for file, s in stats.items()
    }
    if new := {stamp: sha256_of(file) for file, stamp in stamps.items() if stamp not in known}:
        known |= new
        with suppress(OSError):
            memo.parent.mkdir(exist_ok=True)
            memo.write_text(json.dumps(known))
    return {file.name: known[stamp] for file, stamp in stamps.items()}


def _cache() -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE)


def _cached(name: str, revision: str | None) -> Path | None:
    # The Hub client documents this layout; importing its reader would triple the time taken.
    repo = _cache() / f"models--{name.replace('/', '--')}"
    commit = revision or "main"
    if (ref := repo / "refs" / commit).is_file():
        commit = ref.read_text().strip()
    snapshot = repo / "snapshots" / commit
    return snapshot if (snapshot / "config.json").is_file() and _has_tokenizer(snapshot) else None


def _download(name: str, revision: str | None, patterns: Iterable[str]) -> Path:
    from huggingface_hub import errors, hf_hub_download, snapshot_download

    try:
        # A file names the commit, as in transformers. A mirror's index may name one that it lacks.
        commit = Path(hf_hub_download(name, "config.json", revision=revision)).parent.name
        return Path(snapshot_download(name, revision=commit, allow_patterns=list(patterns)))
    except errors.RemoteEntryNotFoundError:
        raise MedswayError(f"'{name}' is no transformers model: it has no config.json") from None
    except errors.GatedRepoError:
        raise MedswayError(
            f"'{name}' is gated: accept its terms on the Hugging Face Hub and set HF_TOKEN"
        ) from None
    except errors.RevisionNotFoundError:
        raise MedswayError(f"'{name}' has no revision '{revision or 'main'}'") from None
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise MedswayError(
            f"there is no model '{name}' on the Hugging Face Hub (a private one needs HF_TOKEN), "
            f"and no folder of that name{_hint(name)}"
        ) from None
    except Exception as error:  # The client lets its HTTP library's errors through.
        raise UnreachableError(
            f"the model '{name}' is neither a folder nor cached, and the Hugging Face Hub did not "
            f"deliver it ({first_line(error)}){_hint(name)}"
        ) from None


def _hint(name: str) -> str:
    cached = [
        repo.name.removeprefix("models--").replace("--", "/") for repo in _cache().glob("models--*")
    ]
    others = [other for other in cached if other != name]
    return f"; of the cached models, {nearest(name, others)}" if others else ""
