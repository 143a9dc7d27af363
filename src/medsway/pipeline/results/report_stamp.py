"""The stamp: the report's own manifest. It is the page's last line, so it cannot get lost."""

import base64
import hashlib
import platform
import re
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from medsway.core.errors import MedswayError, check_format
from medsway.core.records import Record, digest
from medsway.pipeline.planning.stored_study import is_own
from medsway.pipeline.steps.code_hash import code_hashes
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import Manifest, Step, is_safe_path, lineage
from medsway.pipeline.steps.recipes import stage_files
from medsway.report.sign_offs import SignOff

FORMAT = 1
PAGE = "reports/report.html"
FIGURES = "reports/figures"
LISTS = "reports/lists"
SIGN_OFFS = f"{LISTS}/sign-offs.json"
PRIVATE_REPORT = ".medsway/reports"
"""The report again, with its hidden text. Neither git nor DVC takes this folder."""

# In base64, no text can close the comment.
_LINE = b"\n<!-- medsway stamp %b: %b -->\n"


class Stamp(Record, frozen=True):
    comparison: str
    """A hash of the results that the report shows."""
    made: dict[str, tuple[str, str]]
    """The commit and release of each step that made numbers, as they were when the page was drawn.
    """
    code: str
    """A hash of the source that drew the report."""
    drawn_with: str
    """The libraries that drew the figures. Other versions of them give other bytes."""
    gate: Any = None
    """What the page says of the gate, as JSON values. An audit lacks the params.yaml behind it."""
    files: dict[str, str] = {}
    """The SHA-256 of each of the report's files. The page's is taken without this stamp."""
    sign_offs: tuple[SignOff, ...] = ()
    """Those of the project, without the reasons of hidden data sets."""

    def __post_init__(self) -> None:
        if not all(is_safe_path(path) and path.startswith("reports/") for path in self.files):
            raise MedswayError(f"{PAGE}: its stamp names a file outside reports/")

    def put_on(self, files: Mapping[str, bytes]) -> dict[str, bytes]:
        """The report's files, with this stamp and their hashes added to the page."""
        hashes = {path: hashlib.sha256(files[path]).hexdigest() for path in sorted(files)}
        content = base64.b64encode(msgspec.json.encode(replace(self, files=hashes)))
        return {**files, PAGE: files[PAGE] + _LINE % (b"%d" % FORMAT, content)}


def todays_code(stage: str, root: Path, comparison: Manifest) -> dict[str, str]:
    """The hashes of the installed source that this stage would run for the stored studies."""
    studies = comparison.recipe.compared
    built_in = [name for name in studies if not is_own(DataFolder(root), name)]
    return code_hashes(stage_files(stage, built_in, has_own_study=len(built_in) < len(studies)))


def _drawing_libraries() -> str:
    from matplotlib.ft2font import __freetype_version__

    names = ("matplotlib", "numpy", "pillow", "fonttools")
    libraries = [*(f"{name} {version(name)}" for name in names), f"FreeType {__freetype_version__}"]
    return f"{', '.join(libraries)} on {platform.system()} {platform.machine()}"


def new_stamp(root: Path, gate: Any = None) -> Stamp:
    """The stamp of a report that is drawn now from the results under `root`."""
    manifests = lineage(root, Step("compare"))
    comparison = manifests[-1]
    results = {p: found for p, found in comparison.outputs.items() if p.startswith("data/")}
    made = {
        str(manifest.step): (manifest.commit, manifest.release)
        for manifest in manifests
        if manifest.step.stage in ("analyse", "compare")
    }
    shown = digest(results, comparison.recipe.settings, comparison.recipe.hidden)
    code = digest(todays_code("report", root, comparison))
    return Stamp(shown, made, code, _drawing_libraries(), gate)


def split_stamp(page: bytes) -> tuple[bytes, Stamp | None]:
    """The page without its stamp, and the stamp. Release 0.1.0 made none."""
    start = page.rfind(b"\n<!--")
    if found := re.fullmatch(_LINE % (rb"(\d{1,4})", rb"(\S+)"), page[start:]):
        check_format(Path(PAGE), int(found[1]), FORMAT)
        try:
            content = base64.b64decode(found[2], validate=True)
            return page[:start], msgspec.json.decode(content, type=Stamp)
        except (ValueError, RecursionError, msgspec.DecodeError):
            pass
    return page, None
