"""Refills the journal from the outputs and DVC's cache, and replaces a damaged one.

It must run before any stage, since DVC deletes a stage's outputs before it runs it again.
"""

import hashlib
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from medsway.config.project import Project
from medsway.core.errors import MedswayError
from medsway.core.records import NO_REPLY, Exchange, utc_now
from medsway.files.database import DamagedDatabaseError, make_private, move_database, parts_of
from medsway.files.hashes import hash_file
from medsway.files.jsonfile import encode_json, read_json
from medsway.files.vault import Vault
from medsway.models.rollout.journal import Amount, Journal, StoredReply
from medsway.pipeline.dvc.cache import DvcCache
from medsway.pipeline.steps.manifest import Manifest, manifest_files

_SET_ASIDE, _UNFINISHED = "damaged-", "new-"
"""The prefixes of a damaged database's name, and of the one that is being built to replace it."""
_TAKEN_IN = "refilled/"
_SIZE = "replies when last whole"
_PURGED = "purged/"
REPLIES = "exchanges.parquet"


def _fingerprint_note(manifest: Manifest) -> str:
    return _TAKEN_IN + manifest.fingerprint


def taken_note(md5: str) -> str:
    """The name of the note that the journal has the replies of this manifest or folder."""
    return _TAKEN_IN + f"md5/{md5}"


def last_taken_note(path: str) -> str:
    """The name of the note that holds the hash of the manifest last taken in from this path."""
    return _TAKEN_IN + path


def mark_purged(journal: Journal, datasets: Iterable[str]) -> None:
    for dataset in datasets:
        journal.remember(_PURGED + dataset, utc_now())


def was_purged(journal: Journal, manifest: Manifest) -> bool:
    """Whether the step's replies were erased here, and so must not come back from a remote."""
    times = (journal.recall(_PURGED + dataset) or "" for dataset in manifest.about.datasets)
    return any(manifest.started <= time for time in times)


def mark_journalled(journal: Journal, manifest: Manifest) -> None:
    """Notes that the journal has this step's replies, so that no later run reads them in again."""
    md5 = hashlib.md5(encode_json(manifest), usedforsecurity=False).hexdigest()
    journal.remember(_fingerprint_note(manifest), "yes")
    journal.remember(taken_note(md5), "yes")
    journal.remember(last_taken_note(manifest.step.manifest), md5)
    if journal.recall(_SIZE):
        journal.remember(_SIZE, str(journal.size()))


@contextmanager
def whole_journal(project: Project) -> Iterator[Journal]:
    """The journal, with every reply that the outputs and DVC's cache hold."""
    replace_if_damaged(project)
    with closing(Journal(project.journal_path)) as journal:
        refill(project, journal)
        yield journal


def replace_if_damaged(project: Project) -> None:
    def rebuild_vault(path: Path) -> None:
        with closing(Vault(path)) as vault:
            vault.salvage(project.vault_path)

    def rebuild_journal(path: Path) -> None:
        with closing(Journal(path)) as journal:
            # The journal keeps the first reply that it gets, so the hashed outputs go in first.
            refill(project, journal)
            journal.salvage(project.journal_path)
            # The salvaged notes may list replies that were lost in the damage.
            journal.forget_notes(_TAKEN_IN)
            restore_spending(project, journal, _known_manifests(project, DvcCache(project)))

    make_private(project.journal_path.parent)
    # Queued experiments share both files, and only one of them may replace either.
    with FileLock(project.journal_path.with_name("mending.lock"), mode=0o600):
        _check_or_replace(project.vault_path, Vault, rebuild_vault)
        _check_or_replace(project.journal_path, Journal, rebuild_journal)


def _check_or_replace(
    path: Path, kind: type[Journal | Vault], rebuild: Callable[[Path], None]
) -> None:
    """Rebuilds the database if it is damaged.

    The damaged file stays until the new one is complete, in case the process is killed.
    """
    try:
        with closing(kind(path)) as database:
            database.check()
        return
    except DamagedDatabaseError as error:
        cause = error.cause
    new = path.with_name(_UNFINISHED + path.name)
    aside = path.with_name(f"{_SET_ASIDE}{utc_now().replace(':', '')}-{path.name}")
    print(
        f"{path} is damaged ({cause}). It is set aside as {aside.name}, and refilled.",
        file=sys.stderr,
    )
    for part in parts_of(new):
        part.unlink(missing_ok=True)
    rebuild(new)
    move_database(path, aside)
    move_database(new, path)


def leftover_databases(project: Project) -> list[Path]:
    files = project.journal_path.parent.iterdir()
    return [file for file in files if file.name.startswith((_SET_ASIDE, _UNFINISHED))]


def refill(project: Project, journal: Journal) -> None:
    """Takes in the replies that came by `dvc pull`, or that the journal has lost."""

    def unread(manifests: Iterable[Manifest]) -> Iterator[Manifest]:
        return (m for m in manifests if made_calls(m) and not journal.recall(_fingerprint_note(m)))

    before, last_whole = journal.size(), journal.recall(_SIZE)
    if has_lost_some := last_whole is None or before < int(last_whole):
        journal.forget_notes(_TAKEN_IN)
    if has_lost_some or any(unread(_stored_manifests(project))):
        cache = DvcCache(project)
        manifests = _known_manifests(project, cache)
        for manifest in unread(manifests):
            if file := replies_file(project, cache, manifest):
                journal.put(stored_replies(project, manifest, file, []))
                journal.remember(_fingerprint_note(manifest), "yes")
        if taken := journal.size() - before:
            restore_spending(project, journal, manifests)
            print(
                f"The journal took in {taken:,} replies from the outputs and DVC's cache.",
                file=sys.stderr,
            )
    journal.remember(_SIZE, str(journal.size()))


def _stored_manifests(project: Project) -> Iterator[Manifest]:
    for path in manifest_files(project.root):
        # DVC runs the stage of a damaged manifest again, and its cache may have a sound copy.
        with suppress(MedswayError):
            yield read_json(path, Manifest)


def _known_manifests(project: Project, cache: DvcCache) -> list[Manifest]:
    """The manifests under data/, then those in DVC's cache.

    A shared cache holds other projects' too, so from it only those of the same models are taken.
    """
    stored = list(_stored_manifests(project))
    epochs = {epoch for manifest in stored for epoch in epochs_of(manifest)}
    cached = [m for m in cache.manifests() if not cache.is_shared or epochs >= epochs_of(m).keys()]
    return stored + cached


def made_calls(manifest: Manifest) -> bool:
    return manifest.step.file(REPLIES) in manifest.outputs and manifest.metrics.get("calls") != 0


def epochs_of(manifest: Manifest) -> dict[str, str]:
    """The key in params.yaml of each model that the step could call, by epoch."""
    return {used.identity.epoch: used.model for used in manifest.recipe.roles.values()}


def replies_file(project: Project, cache: DvcCache, manifest: Manifest) -> Path | None:
    """A sound copy of the step's replies, among the outputs or in the cache."""
    path = manifest.step.file(REPLIES)
    copies = (project.root / path, cache.copy_of(manifest.outputs[path]))
    return next((f for f in copies if f.is_file() and hash_file(f) == manifest.outputs[path]), None)


def stored_replies(
    project: Project, manifest: Manifest, file: Path, hidden: list[str]
) -> Iterator[StoredReply]:
    """The paid replies in the file. Where the text is not here, the key is added to `hidden`."""
    from medsway.files.parquet import read_records

    imported = {e for e, found in manifest.about.identities.items() if found.grade == "imported"}
    with closing(Vault(project.vault_path)) as vault:
        exchanges = read_records(file, Exchange, vault, may_lack_text=True)
        for e in (call for exchange in exchanges for call in exchange.calls):
            # An imported reply was never paid for, and a withheld exchange has no messages.
            if e.epoch in imported or e.reply.finish in NO_REPLY:
                continue
            if e.request.messages:
                yield StoredReply(e.key, e.epoch, e.dataset, e.reply)
            else:
                hidden.append(e.key)


def restore_spending(project: Project, journal: Journal, manifests: list[Manifest]) -> None:
    """Raises the recorded spending to the cost of all the journal's replies, at today's prices."""
    models = project.params.models
    prices = {
        epoch: price
        for manifest in manifests
        for epoch, key in epochs_of(manifest).items()
        if key in models and (price := models[key].price)
    }
    tokens, cost = 0, 0.0
    for _, epoch, _, reply in journal.entries():
        tokens += reply.prompt_tokens + reply.completion_tokens
        if epoch in prices:
            cost += prices[epoch].cost(reply.prompt_tokens, reply.completion_tokens)
    journal.spent_at_least(Amount(tokens, cost))
