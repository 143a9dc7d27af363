import msgspec
import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from medsway.core.errors import MedswayError
from medsway.core.records import Exchange, Identity, Message, Reply, Request, digest, storable
from medsway.files.jsonfile import read_json, write_json
from medsway.files.parquet import read_records, values_in, write_records
from medsway.files.vault import Vault, WithheldError


def exchange(dataset, text):
    request = Request((Message("user", text),), schema={"z": text, "a": 1}, prefill=text)
    reply = Reply(text, reasoning=text, logprobs=(-1.5, None), error=text, version="v1")
    return Exchange("t", dataset, "subject", "epoch", "key", request, reply)


@given(st.lists(st.text(st.characters(exclude_categories=())).map(storable), max_size=4))
def test_any_text_comes_back(tmp_path_factory, texts):
    path, rows = tmp_path_factory.getbasetemp() / "x.parquet", [exchange("d", t) for t in texts]
    assert write_records(path, Exchange, rows) == len(rows)
    assert list(read_records(path, Exchange)) == rows
    assert list(pd.read_parquet(path)["reply.text"]) == texts


def test_chosen_rows_are_found_across_row_groups(tmp_path):
    path, chosen = tmp_path / "x.parquet", [0, 4999, 19_999]
    write_records(path, Exchange, (exchange("d", str(row)) for row in range(20_000)))
    assert pq.ParquetFile(path).num_row_groups > 3
    assert [int(e.reply.text) for e in read_records(path, Exchange, only=chosen)] == chosen


def test_hidden_text_is_only_in_the_vault(tmp_path):
    path, vault = tmp_path / "x.parquet", Vault(tmp_path / "vault.sqlite", ["ward"])
    rows = [exchange("ward", "Mrs Marker"), exchange("open", "a textbook")]
    write_records(path, Exchange, rows, vault)
    assert "Marker" not in pd.read_parquet(path).to_json()
    assert list(read_records(path, Exchange, vault)) == rows
    withheld, shown = read_records(path, Exchange)
    assert (withheld.reply.text, withheld.reply.version, shown) == ("[withheld]", "v1", rows[1])
    assert values_in(path, "dataset") == {"ward", "open"}

    vault.purge([seal for seal, _, _ in vault.entries()])
    assert not any(b"Marker" in file.read_bytes() for file in tmp_path.iterdir())
    with pytest.raises(WithheldError, match="'ward' is not on this machine"):
        list(read_records(path, Exchange, vault))


def test_a_file_from_before_a_field_existed_opens(tmp_path):
    path = tmp_path / "x.parquet"
    write_records(path, Exchange, [exchange("d", "text")])
    pq.write_table(pq.read_table(path).drop_columns(["reply.changes"]), path)
    assert list(read_records(path, Exchange)) == [exchange("d", "text")]


def test_newer_and_damaged_files_are_refused_by_name(tmp_path):
    path, manifest = tmp_path / "x.parquet", tmp_path / "x.json"
    write_records(path, Exchange, [exchange("d", "text")])
    pq.write_table(pq.read_table(path).replace_schema_metadata({"medsway.format": "2"}), path)
    with pytest.raises(MedswayError, match="format 2 by a newer medsway"):
        list(read_records(path, Exchange))
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(MedswayError, match=r"x\.parquet is damaged"):
        list(read_records(path, Exchange))
    write_json(manifest, {"a": 1})
    assert read_json(manifest, dict) == {"a": 1}
    manifest.write_text('{"format": 2, "content": {}}')
    with pytest.raises(MedswayError, match="format 2 by a newer medsway"):
        read_json(manifest, dict)


def test_hashes_never_change_because_paid_replies_are_filed_under_them():
    assert (
        digest("epoch", Request((Message("user", "Hello"),))) == "2e7acc21b88a07e18888f3eb14a081a2"
    )
    assert Identity("openai", "https://example.org", "name", "alias").epoch == "9e1f08e14381"


def test_equal_records_hash_alike_however_they_were_made(tmp_path):
    row = exchange("d", "text")
    write_records(tmp_path / "x.parquet", Exchange, [row])
    assert digest(*read_records(tmp_path / "x.parquet", Exchange)) == digest(row)
    plain = Request(())
    spelt_out = b'{"messages": [], "mode": "generate", "top_p": 1, "temperature": 0.0}'
    assert digest(msgspec.json.decode(spelt_out, type=Request)) == digest(plain)
    assert digest(msgspec.structs.replace(plain, top_p=float("1"), temperature=0)) == digest(plain)
    assert digest(Request((), temperature=1)) == digest(Request((), temperature=1.0))
