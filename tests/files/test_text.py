import pytest

from medsway.core.errors import MedswayError
from medsway.files.text import read_text

WESTERN = "Ménière’s disease – 5 µg ± 2, 37 °C\nÜbelkeit, infecção, 3 mg/m²\n"


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends_give_the_same_text(tmp_path, encoding, line_end):
    file = tmp_path / "note.txt"
    file.write_bytes(WESTERN.replace("\n", line_end).encode(encoding))
    assert read_text(file, 1000) == WESTERN


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Какой препарат", "cp1251"),
        ("哪种药物治疗痛风", "gbk"),
        ("痛風の治療薬", "shift_jis"),
        ("헤파린의 해독제는 무엇입니까", "cp949"),
        ("איזו תרופה מבטלת הפרין", "cp1255"),
        ("Ağrı için hangi ilaç değil", "cp1254"),
        ("哪種藥物可以逆轉肝素", "cp950"),
        ("Ποιο φάρμακο", "cp1253"),
        ("ما هو الدواء", "cp1256"),
        ("ยาใดต้านฤทธิ์เฮพาริน", "cp874"),
        ("Który lek działa", "cp1250"),
        ("question,A,B\nWhich dose is right at 37°C?,125 µg,10 µmol/L\n", "cp1252"),
        pytest.param("dose " * 100_000 + "5 µg", "utf-8", id="late sign"),
    ],
)
def test_other_scripts_are_read(tmp_path, text, encoding):
    (tmp_path / "note.txt").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "note.txt", 1_000_000) == text


def test_a_stated_encoding_is_used(tmp_path):
    (tmp_path / "note.txt").write_bytes("Ménière".encode("mac_roman"))
    assert read_text(tmp_path / "note.txt", 1000, "mac_roman") == "Ménière"
    with pytest.raises(MedswayError, match=r"note\.txt is not valid utf-8"):
        read_text(tmp_path / "note.txt", 1000, "utf-8")


def test_a_large_or_missing_file_or_a_folder_is_named(tmp_path):
    (tmp_path / "big").write_text("x" * 11)
    for name, cause in [("big", "limit is 10"), ("gone", "No such file"), ("", "not a file")]:
        with pytest.raises(MedswayError, match=cause):
            read_text(tmp_path / name, 10)
