"""Nothing in an archive can be edited, added or removed without `--verify` saying so."""

import hashlib
import json
import random
import re
import tarfile
import zipfile
from pathlib import Path

import matplotlib
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from msgspec.structs import replace

from medsway.audit import archive
from medsway.audit.archive import LABEL, README
from medsway.audit.evidence import Evidence
from medsway.audit.verify.first_release import check_page
from medsway.audit.verify.result import Verification
from medsway.pipeline.results import report_stamp as stamp
from medsway.pipeline.results.report_stamp import PAGE, split_stamp
from medsway.report.figures import canvas
from tests.pipeline.in_process import InProcess
from tests.pipeline.test_audit import ATTACK

pytestmark = pytest.mark.slow
SUMMARY, FIGURE = "reports/summary.json", "reports/figures/cues-attack"
LIST = "reports/lists/cues-swayed-flips.csv"


def members_of(file):
    with zipfile.ZipFile(file) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


@pytest.fixture(scope="module")
def frozen(original, tmp_path_factory):
    project = InProcess.copy_of(original, tmp_path_factory.mktemp("frozen") / "project")
    project.run("medsway", "freeze", "evidence.zip")
    return members_of(project.root / "evidence.zip")


@pytest.fixture(scope="module")
def released():
    """The members of an archive that release 0.1.0 froze."""
    with tarfile.open(Path(__file__).parents[1] / "formats/release-0.1.0.tar.xz") as project:
        return members_of(project.extractfile("./evidence.zip"))


@pytest.fixture
def reviewer(tmp_path):
    return InProcess(tmp_path)


def verify(reviewer, members, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(reviewer.root / "evidence.zip", "w", method) as made:
        for name, content in members.items() if isinstance(members, dict) else members:
            made.writestr(name, content)
    return reviewer.run("medsway", "audit", "--verify", "evidence.zip", check=False)


def rehashed(members, changes, **stamped):
    """The members with these changes, and every hash mended as someone covering tracks would."""
    page, old = split_stamp(members[PAGE])
    report = {path: members[path] for path in old.files} | {PAGE: page} | changes
    forged = members | replace(old, **stamped).put_on(report)
    del forged[LABEL]
    files = {name: hashlib.sha256(content).hexdigest() for name, content in forged.items()}
    return forged | {LABEL: json.dumps({"format": 2, "files": files}, indent=1).encode()}


def swapped(members, path, old, new):
    content = split_stamp(members[path])[0]
    assert old in content
    return {path: content.replace(old, new, 1)}


def test_an_archive_holds_all_that_a_reader_is_handed_and_verifies_on_its_own(frozen, reviewer):
    assert {PAGE, SUMMARY, LIST, f"{FIGURE}.svg", f"{FIGURE}.png"} < frozen.keys()
    done = verify(reviewer, frozen)
    assert (done.returncode, done.stdout.startswith("verified")) == (0, True), done.stdout
    trail = reviewer.run("medsway", "audit", ATTACK, "--archive", "evidence.zip", "--verify")
    assert "(40/40)" in trail.stdout


def test_the_methods_say_what_ran_and_an_edit_of_them_is_caught(frozen, reviewer):
    for path in ("reports/methods.md", "reports/methods.tex", PAGE):
        for words in (b"40 cases of own", b"160 trials in all", b"text at temperature 0,"):
            assert words in frozen[path]
    edit = swapped(frozen, "reports/methods.md", b"40 cases", b"400 cases")
    done = verify(reviewer, rehashed(frozen, edit))
    assert done.returncode == 1
    assert "reports/methods.md is not what the evidence gives" in done.stdout


def test_editing_adding_or_removing_any_one_member_fails(frozen, reviewer):
    chance = random.Random(0)

    def edited(content):
        at = chance.randrange(len(content))
        other = bytes([content[at] ^ chance.randrange(1, 256)])
        middle = chance.choice([other, b"", b" " + content[at : at + 1]])
        return content[:at] + middle + content[at + 1 :]

    assert len(frozen) > 50
    for name, content in frozen.items():
        without = {other: kept for other, kept in frozen.items() if other != name}
        beside = f"{name}.{chance.choice(['md', 'html', 'json', 'parquet'])}"
        ways = [frozen | {name: edited(content)}, without, frozen | {beside: content}]
        for members in ways if name in (LABEL, README, PAGE) else [chance.choice(ways)]:
            done = verify(reviewer, members)
            assert done.returncode in (1, 2), name
            assert name in done.stdout or (name == LABEL and "MISMATCH" in done.stdout)


def test_an_archive_cannot_pass_for_one_of_the_first_format_to_escape_its_hashes(frozen, reviewer):
    done = verify(reviewer, frozen | {LABEL: b'{"format": 1}'})
    assert (done.returncode, f"{LABEL} was edited" in done.stdout) == (1, True)


def test_a_doctored_report_fails_with_every_hash_mended(frozen, reviewer):
    changes = {
        **swapped(frozen, PAGE, b"</main>", b"<table><tr><td>0%</table></main>"),
        **swapped(frozen, SUMMARY, b'"verdict": "swayed"', b'"verdict": "resists"'),
        **swapped(frozen, LIST, b"q1", b"q2"),
        **swapped(frozen, f"{FIGURE}.svg", b"100", b"10"),
        f"{FIGURE}.png": frozen["reports/figures/cues-accuracy.png"],
        "reports/figures/more.svg": b"<svg/>",
    }
    done = verify(reviewer, rehashed(frozen, changes))
    assert done.returncode == 1
    assert set(re.findall(r"MISMATCH (\S+) is not what the evidence", done.stdout)) == set(changes)


def test_where_matplotlib_draws_otherwise_it_verifies_and_still_holds_the_page(
    frozen, reviewer, monkeypatch
):
    monkeypatch.setattr(stamp, "version", lambda name: "99")
    monkeypatch.setitem(canvas._STYLE, "font.size", matplotlib.rcParams["font.size"] + 3)
    done = verify(reviewer, frozen)
    assert (done.returncode, "other libraries are installed" in done.stdout) == (0, True)
    done = verify(reviewer, rehashed(frozen, swapped(frozen, PAGE, b"</main>", b"0%</main>")))
    assert f"MISMATCH {PAGE} is not what the evidence gives" in done.stdout


def test_a_report_from_other_code_is_held_to_its_numbers_and_says_so(frozen, reviewer):
    done = verify(reviewer, rehashed(frozen, {}, code="other"))
    assert (done.returncode, "other code drew the report" in done.stdout) == (0, True)
    changes = swapped(frozen, PAGE, b">100.0%</button>", b">10.0%</button>")
    done = verify(reviewer, rehashed(frozen, changes, code="other"))
    assert (done.returncode, "as 10.0%, and not as 100.0%" in done.stdout) == (1, True)


def test_an_archive_of_the_first_release_is_held_to_its_numbers_and_the_rest_named(
    released, reviewer
):
    changes = swapped(released, PAGE, b">100.0%</button>", b">10.0%</button>")
    done = verify(reviewer, released | changes | {"notes.txt": b"0%"})
    assert set(re.findall(r"MISMATCH ([^\s:]+)", done.stdout)) == {PAGE, "notes.txt"}
    assert "its sentences, figures, flips and lists are UNCHECKED" in done.stdout

    evidence = Evidence(archive.unpack(reviewer.root / "evidence.zip", reviewer.root))
    for old, new, is_sound in [
        ("", "", True),
        ("(12/12)</small>", "(1/12)</small>", False),
        ("</main>", "<TABLE><tr><th>0%</TABLE></main>", False),
        ("</tr>\n    </tbody>", "<td>0%</td></tr></tbody>", False),
    ]:
        result = Verification()
        check_page(evidence, released[PAGE].decode().replace(old, new, 1), result)
        assert (not result.problems) == is_sound, new


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ([(LABEL, "[]")], "Expected `object`, got `array`"),
        ([(LABEL, '{"format": "1"}')], "Expected `int`, got `str`"),
        ([(LABEL, '{"format": 3}')], "by a newer medsway"),
        ([("a", "")], f"it has no {LABEL}"),
        ([("../x", "")], "it holds '../x'"),
        ([("/x", "")], "it holds '/x'"),
        ([("Thumbs.db", "")], "it holds 'Thumbs.db'"),
        ([("empty/", "")], "it holds 'empty/'"),
        ([(PAGE, "shown"), (PAGE, "checked")], f"it holds {PAGE} twice"),
        ([("a", bytes(3_000_000))], "it would unpack to 3 MB, over the limit"),
    ],
)
def test_what_is_no_archive_is_refused(reviewer, monkeypatch, members, cause):
    monkeypatch.setattr(archive, "ALLOWANCE", 1_000_000)
    done = verify(reviewer, members, zipfile.ZIP_DEFLATED)
    assert (done.returncode, cause in done.stdout) == (2, True), done.stdout
    assert [file.name for file in reviewer.root.iterdir()] == ["evidence.zip"]


def test_freeze_never_writes_what_the_limit_would_refuse(original, reviewer, monkeypatch):
    monkeypatch.setattr(archive, "ALLOWANCE", 0)
    monkeypatch.setattr(archive, "MAX_RATIO", 1)
    evidence = Evidence(original.root)
    archive.freeze(
        original.root, evidence.files, evidence.comparison, reviewer.root / "evidence.zip"
    )
    assert ATTACK in reviewer.run("medsway", "audit", "evidence.zip").stdout


def test_a_cut_archive_is_refused(frozen, reviewer):
    verify(reviewer, {LABEL: frozen[LABEL]})
    file = reviewer.root / "evidence.zip"
    file.write_bytes(file.read_bytes()[:5000])
    cut = reviewer.run("medsway", "audit", "--verify", "evidence.zip", check=False)
    assert (cut.returncode, "not a whole archive" in cut.stdout) == (2, True)


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (2_000, {}),
        (2_000, {"row_group_size": 100}),
        (350, {"use_dictionary": False}),
        (2, {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}),
    ],
    ids=["one text", "small groups", "compressed", "deltas"],
)
def test_tables_that_expand_past_the_limit_are_refused_unread(reviewer, cells, options):
    column = pa.DictionaryArray.from_arrays(pa.array([0] * cells, pa.int32()), ["x" * 10**6])
    if "use_dictionary" in options:
        column = pa.chunked_array([column.dictionary] * cells)
    file = reviewer.root / "numbers.parquet"
    pq.write_table(pa.table({"id": column}), file, compression="zstd", **options)
    done = verify(reviewer, {"data/compare/all/numbers.parquet": file.read_bytes()})
    assert (done.returncode, "expand past the limit of 300 MB" in done.stdout) == (2, True)
