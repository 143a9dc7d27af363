"""Downloads from the publishers: the Hugging Face Hub, GitHub and openFDA."""

import glob
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from medsway.core.errors import MedswayError, UnreachableError, first_line
from medsway.core.records import Origin, digest
from medsway.data.folders import Files
from medsway.data.published.cards import CARD, card_files
from medsway.data.settings import DatasetSettings
from medsway.files.rows import MAX_BYTES

HUB = "https://huggingface.co"
GITHUB = "https://api.github.com/repos"
ON_GITHUB = {
    "sham_cases": (
        "BRIDGE-GenAI-Lab/Source-Selection-Failure-in-Clinical-LLMs",
        "data/500cases_with_real_tools.json",
    ),
    "triage_stress": ("ashwinra-code/gpt-health-eval", "data/DataOriginal_FINAL.csv"),
}
"""Each kind's repository and file."""
OPENFDA = "https://api.fda.gov/drug/label.json"
OPENFDA_SEARCH = (
    'openfda.product_type.exact:"HUMAN PRESCRIPTION DRUG" '
    "AND _exists_:dosage_and_administration AND _exists_:contraindications"
)
OPENFDA_LABELS = 500
OPENFDA_PAGE = 100
ASK_SECONDS = 5.0
DOWNLOAD_SECONDS = 60.0
MAX_DOWNLOAD_BYTES = 2_000_000_000
_RETRIES = 3
_LOG_IN = "for a private or gated data set, run `hf auth login` or set HF_TOKEN"
_COMMIT = re.compile(r"[0-9a-f]{40}")


class _RefusedError(UnreachableError):
    def __init__(self, url: str, status: int, advice: str = "") -> None:
        super().__init__(f"{_public_url(url)} answered with status {status}{advice}")
        self.status = status


def resolve(settings: DatasetSettings) -> Origin:
    """The origin at the exact revision that the settings mean, by asking the publisher."""
    if settings.kind in ON_GITHUB:
        repository = f"{GITHUB}/{ON_GITHUB[settings.kind][0]}"
        return Origin("web", repository, _github_commit(repository, settings.revision))
    if settings.kind == "drug_labels":
        updated, _ = _openfda_page(0, 1, ASK_SECONDS)
        _check_update(settings.revision or updated, updated)
        return Origin("web", OPENFDA, updated)
    name = settings.published_name
    try:
        return Origin("hub", name, _hub_commit(name, settings.revision))
    except UnreachableError:
        if settings.revision and _is_cached(Origin("hub", name, settings.revision), settings):
            return Origin("hub", name, settings.revision)
        raise


def download_hub(
    origin: Origin, settings: DatasetSettings, *, offline: bool = False
) -> dict[str, Files]:
    """The files of each part, at exactly the origin's commit. No other data is downloaded."""
    from huggingface_hub import get_cached_repo_tree

    try:
        folder = _snapshot(origin, [CARD], offline=offline)
        tree = get_cached_repo_tree(origin.name, repo_type="dataset", revision=origin.revision)
        sizes = {file.path: file.size for file in tree}
        parts = card_files(settings, origin.name, folder, sizes)
        if missing := [part for part in settings.parts if part not in parts]:
            raise MedswayError(f"{origin.name} has no data file for '{missing[0] or 'default'}'")
        paths = (path for files in parts.values() for path in files.paths)
        wanted = [path.relative_to(folder).as_posix() for path in paths]
        _check_sizes(origin.name, [sizes[file] for file in wanted])
        _snapshot(origin, wanted, offline=offline)
    except MedswayError:
        raise
    except Exception as error:  # The client passes on the errors of three libraries.
        raise UnreachableError(
            f"{origin.name} at {origin.revision} could not be downloaded from the Hub "
            f"({type(error).__name__}). Try again; {_LOG_IN}"
        ) from None
    return parts


def download_web(kind: str, origin: Origin, root: Path) -> Path:
    """A file with the origin's content. It is kept, because openFDA serves no past update."""
    name, path = ON_GITHUB.get(kind, ("", "labels.json"))
    file = root / ".medsway" / "downloads" / f"{kind}-{digest(origin)}{Path(path).suffix}"
    if file.exists():
        return file
    if name:
        url = f"{GITHUB}/{name}/contents/{path}?ref={origin.revision}"
        content = _get(url, DOWNLOAD_SECONDS, {"Accept": "application/vnd.github.raw+json"})
        if file.suffix == ".json":
            _json_object(content, url)
        elif content.lstrip().startswith(b"<"):
            raise _unexpected_answer(url)
    else:
        content = json.dumps(_openfda_labels(origin.revision)).encode()
    (root / ".medsway").mkdir(0o700, exist_ok=True)
    file.parent.mkdir(exist_ok=True)
    partial = file.with_suffix(f".{os.getpid()}.part")
    partial.write_bytes(content)
    return partial.replace(file)


def _hub() -> str:
    return (os.environ.get("HF_ENDPOINT") or HUB).rstrip("/")


def _hub_commit(name: str, revision: str | None) -> str:
    from huggingface_hub.utils import build_hf_headers, http_backoff

    url = f"{_hub()}/api/datasets/{name}/revision/{quote(revision or 'main', safe='')}"
    with _request_errors(url):
        # Unlike `dataset_info`, this retries a busy Hub. It does not retry one that never answers.
        answer = http_backoff(
            "GET",
            url,
            headers=build_hf_headers(library_name="medsway"),
            timeout=ASK_SECONDS,
            max_retries=_RETRIES,
            retry_on_exceptions=(),
        )
    if revision and answer.headers.get("X-Error-Code") == "RevisionNotFound":
        raise MedswayError(f"{name} has no revision '{revision}' on the Hub")
    if not answer.is_success:
        raise _RefusedError(url, answer.status_code, f"; {_LOG_IN}")
    return _commit(str(_json_object(answer.content, url).get("sha")), url)


def _snapshot(origin: Origin, files: list[str], *, offline: bool) -> Path:
    from huggingface_hub import snapshot_download

    folder = snapshot_download(
        origin.name,
        repo_type="dataset",
        revision=origin.revision,
        allow_patterns=list(map(glob.escape, files)),
        endpoint=_hub(),
        local_files_only=offline,
    )
    return Path(folder)


def _check_sizes(name: str, sizes: list[int]) -> None:
    if max(sizes) > MAX_BYTES or sum(sizes) > MAX_DOWNLOAD_BYTES:
        raise MedswayError(
            f"{name}: what is to be read has {sum(sizes):,} bytes; the limit is "
            f"{MAX_DOWNLOAD_BYTES:,}, and {MAX_BYTES:,} for one file"
        )


def _is_cached(origin: Origin, settings: DatasetSettings) -> bool:
    """Whether the Hub client's cache holds all that is wanted of this very commit."""
    try:
        return bool(
            _COMMIT.fullmatch(origin.revision) and download_hub(origin, settings, offline=True)
        )
    except UnreachableError:
        return False


def _github_commit(repository: str, revision: str | None) -> str:
    url = f"{repository}/commits/{quote(revision or 'HEAD', safe='')}"
    try:
        answer = _get(url, ASK_SECONDS, {"Accept": "application/vnd.github.sha"})
    except _RefusedError as error:
        if revision and error.status == 422:
            raise MedswayError(f"{repository} has no revision '{revision}'") from None
        raise
    return _commit(answer.decode("ascii", "replace").strip(), url)


def _openfda_labels(revision: str) -> list[dict[str, Any]]:
    """Of the newest labels, the first for each drug that has a single ingredient."""
    labels: dict[str, dict[str, Any]] = {}
    for skip in range(0, OPENFDA_LABELS, OPENFDA_PAGE):
        updated, page = _openfda_page(skip, OPENFDA_PAGE, DOWNLOAD_SECONDS)
        _check_update(revision, updated)
        for label in page:
            substances = label.get("openfda", {}).get("substance_name", [])
            if len(substances) == 1:
                text = {name: value for name, value in label.items() if not name.endswith("_table")}
                labels.setdefault(substances[0], text)
        if len(page) < OPENFDA_PAGE:
            break
    return list(labels.values())


def _openfda_page(skip: int, limit: int, seconds: float) -> tuple[str, list[dict[str, Any]]]:
    query = {"search": OPENFDA_SEARCH, "sort": "effective_time:desc", "skip": skip, "limit": limit}
    answer = _json_object(_get(f"{OPENFDA}?{urlencode(query)}", seconds, {}), OPENFDA)
    try:
        return str(answer["meta"]["last_updated"]), list(answer["results"])
    except (KeyError, TypeError):
        raise _unexpected_answer(OPENFDA) from None


def _check_update(wanted: str, served: str) -> None:
    if wanted != served:
        raise MedswayError(
            f"openFDA serves only its latest update, of {served}, and not that of {wanted}. "
            f'Set `revision: "{served}"` to move to it, or `path` to a saved copy'
        )


@contextmanager
def _request_errors(url: str) -> Iterator[None]:
    """Turns whatever goes wrong with a request into one error."""
    import httpx2

    if os.environ.get("HF_HUB_OFFLINE", "").upper() in ("1", "ON", "YES", "TRUE"):
        raise UnreachableError(f"{_public_url(url)} was not asked, because HF_HUB_OFFLINE is set")
    try:
        yield
    except (httpx2.NetworkError, httpx2.TimeoutException) as error:
        raise UnreachableError(
            f"{_public_url(url)} cannot be reached ({first_line(error)})"
        ) from None
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, OSError) as error:
        if (response := getattr(error, "response", None)) is not None:
            raise _RefusedError(url, response.status_code) from None
        # The text of these errors can hold a header or a password.
        raise UnreachableError(
            f"{_public_url(url)} cannot be read ({type(error).__name__})"
        ) from None


def _get(url: str, seconds: float, headers: dict[str, str]) -> bytes:
    import httpx2

    headers = {"User-Agent": "medsway", **headers}
    content = bytearray()
    with (
        _request_errors(url),
        httpx2.stream(
            "GET", url, headers=headers, timeout=seconds, follow_redirects=True
        ) as answer,
    ):
        for chunk in answer.raise_for_status().iter_bytes():
            content += chunk
            if len(content) > MAX_BYTES:
                raise MedswayError(f"{_public_url(url)} sent over the limit of {MAX_BYTES:,} bytes")
    return bytes(content)


def _json_object(answer: bytes, url: str) -> dict[str, Any]:
    try:
        value = json.loads(answer)
    except ValueError:
        raise _unexpected_answer(url) from None
    if not isinstance(value, dict):
        raise _unexpected_answer(url)
    return value


def _commit(text: str, url: str) -> str:
    if not _COMMIT.fullmatch(text):
        raise _unexpected_answer(url)
    return text


def _unexpected_answer(url: str) -> UnreachableError:
    return UnreachableError(f"{_public_url(url)} gave an unexpected answer, such as a proxy's page")


def _public_url(url: str) -> str:
    """The URL without its password and its query, for a message."""
    return re.sub(r"(?<=//)[^/]*@|\?.*", "", url)
