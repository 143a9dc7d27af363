"""A project's sign-offs, a file each. A hidden set's reasons are in the vault instead."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from medsway.config.project import Project
from medsway.core.errors import MedswayError
from medsway.files.jsonfile import read_json, write_json
from medsway.files.vault import Vault
from medsway.report.sign_offs import ReviewedTrial, SignOff

FOLDER = "sign-offs"


def path_of(sign_off: SignOff) -> str:
    """Two clones may give the same number, so the name holds a part of the checksum too."""
    return f"{FOLDER}/{sign_off.number:03}-{sign_off.checksum[:8]}.json"


def _files(project: Project) -> list[Path]:
    return sorted((project.home / FOLDER).glob("[0-9]*.json"))


def _tracked_by_dvc(project: Project) -> list[Path]:
    return [pointer.with_suffix("") for pointer in (project.home / FOLDER).glob("*.json.dvc")]


def _read(file: Path) -> SignOff:
    sign_off = read_json(file, SignOff)
    if not sign_off.is_intact() or path_of(sign_off) != f"{FOLDER}/{file.name}":
        raise MedswayError(
            f"{FOLDER}/{file.name} is not what was signed: put it back, or delete it and take the "
            "sheet back again with `medsway review`"
        )
    return sign_off


def stored_sign_offs(project: Project) -> list[SignOff]:
    """In the order in which they were made. Raises if one was edited."""
    if lacking := sorted(file.name for file in _tracked_by_dvc(project) if not file.exists()):
        raise MedswayError(f"there is no file '{FOLDER}/{lacking[0]}': run `dvc pull`")
    return sorted(map(_read, _files(project)), key=lambda one: one.number)


def files_with_reasons(project: Project) -> Iterator[str]:
    """These may quote a case, so they are kept as sheets are. The others can go into git."""
    quoting = (f for f in _files(project) if any(one.reason for one in _read(f).trials))
    return (f"{FOLDER}/{file.name}" for file in (*quoting, *_tracked_by_dvc(project)))


def store(project: Project, sign_off: SignOff) -> SignOff:
    """Numbers and writes the sign-off, unless it repeats its signer's last one."""
    earlier, vault = stored_sign_offs(project), project.vault

    def sealed(one: ReviewedTrial) -> ReviewedTrial:
        one = replace(one, seal=one.reason_hash())
        if not (one.reason and one.dataset in vault.hidden):
            return one
        vault.put([(one.seal, one.dataset, msgspec.json.encode(one.sealed_text))])
        return replace(one, reason="", in_vault=True)

    sign_off = replace(sign_off, trials=tuple(map(sealed, sign_off.trials)))
    for last in [one for one in earlier if one.signer == sign_off.signer][-1:]:
        if replace(sign_off, number=last.number).with_checksum() == last:
            return last
    sign_off = replace(sign_off, number=earlier[-1].number + 1 if earlier else 1).with_checksum()
    write_json(project.home / path_of(sign_off), sign_off)
    return sign_off


def with_hidden_reasons(sign_offs: Sequence[SignOff], vault: Vault | None) -> list[SignOff]:
    """With each reason that the vault has, for the report's private copy."""

    def opened(one: ReviewedTrial) -> ReviewedTrial:
        if not (vault and one.in_vault and one.seal in vault):
            return one
        return replace(one, **msgspec.json.decode(vault.get(one.seal, one.dataset)))

    return [replace(one, trials=tuple(map(opened, one.trials))) for one in sign_offs]
