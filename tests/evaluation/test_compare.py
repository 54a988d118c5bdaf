import csv
import json

import pytest
from builders import preftts, read_jsonl, write_jsonl
from hypothesis import given
from hypothesis import strategies as st
from systems_on_disk import TEXTS, write_systems

from preftts.common.errors import InputError
from preftts.evaluation.report.differences import marked
from preftts.evaluation.systems import read_systems

SCRIPT = '<img src=x onerror="document.title=1"><script>document.title=1</script>'
FORMULA = '=HYPERLINK("x") u i'
HEARD = {("oldmodel", 0): SCRIPT, ("newmodel", 3): FORMULA, ("oldmodel", 2): "e o"}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compare")
    options = ["--metrics", "cer,f0_rmse", "--pitch", "dio", "--out", folder / "out"]
    result = preftts("compare", write_systems(folder, HEARD), *options)
    assert result.returncode == 0, result.stderr
    return folder / "out"


def test_the_table_pairs_systems_by_prompt(report):
    table = json.loads((report / "table.json").read_text())
    assert list(table) == ["oldmodel", "newmodel"]
    assert list(table["newmodel"]) == ["cer", "f0_rmse", "broken", "rate", "silence", "f0_spread"]
    # The shortest reading of "=" is "is".
    assert table["newmodel"]["cer"]["mean"] == pytest.approx(len("ishyperlinkx") / 2 / 4)
    assert table["newmodel"]["f0_rmse"]["mean"] == pytest.approx(0.318, abs=0.02)  # ln(220 / 160)


def test_a_formula_stays_text_in_the_csv(report):
    with (report / "assets" / "comparison.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert (rows[-1]["transcript"], rows[2]["text"]) == (f"'{FORMULA}", f"'{TEXTS[2]}")


def test_the_page_plays_offline_keeps_html_as_text_and_orders_by_change(report, browser):
    page = browser.new_page(viewport={"width": 390, "height": 800}, offline=True)
    failures = []
    page.on("requestfailed", lambda request: failures.append(request.url))
    page.on("pageerror", lambda error: failures.append(error))
    page.goto((report / "index.html").as_uri())
    assert page.title() == "comparison · preftts"
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    first = page.locator(".example").first
    assert SCRIPT in first.locator("ins").first.inner_text()
    first.locator("audio").first.click(position={"x": 18, "y": 18})
    page.wait_for_function("document.querySelector('audio').currentTime > 0.3")
    assert first.locator("path").first.get_attribute("d").count("L") > 20
    page.select_option("#direction", "-1")
    assert TEXTS[3] in first.inner_text()
    assert not failures


def test_scored_rows_are_not_scored_again_and_a_systems_name_stays_text(report, tmp_path):
    rows = read_jsonl(report / "scores.jsonl")
    rows = [row | {"system": "=<i>|"} if row["system"] == "newmodel" else row for row in rows]
    manifest = write_jsonl(tmp_path / "m.jsonl", [row | {"cer": 0.5} for row in rows])
    for _ in range(2):  # an earlier report is replaced
        options = ["--metrics", "cer", "--baseline", "=<i>|", "--out", tmp_path / "out"]
        assert "| =&lt;i&gt;\\| | 50.00" in preftts("compare", manifest, *options).stdout
    assert "\n'=<i>|,cer,0.5" in (tmp_path / "out" / "table.csv").read_text()
    assert "<i>" not in (tmp_path / "out" / "index.html").read_text()
    assert "holds other files" in preftts("compare", manifest, "--out", tmp_path).stderr


def test_folders_are_matched_by_whole_ids_and_nothing_is_skipped(tmp_path):
    rows = read_jsonl(write_systems(tmp_path))[::2]
    manifest = write_jsonl(tmp_path / "m.jsonl", rows)
    folders = [str(tmp_path / "oldmodel"), f"b={tmp_path / 'newmodel'}"]
    systems = read_systems(manifest, folders, "b")
    assert list(systems) == ["b", "oldmodel"]
    assert systems["b"][1].audio.file == tmp_path / "newmodel" / "p1.wav"
    assert "transcript" not in systems["b"][1].row
    (tmp_path / "newmodel" / "p1.wav").rename(tmp_path / "newmodel" / "p10.wav")
    with pytest.raises(InputError, match=r"m\.jsonl:2: .* has no audio file p1"):
        read_systems(manifest, folders)


def test_a_system_cannot_leave_out_a_prompt(tmp_path):
    manifest = write_systems(tmp_path)
    write_jsonl(manifest, read_jsonl(manifest)[:-1])
    with pytest.raises(InputError, match="jsonl:7: the system 'newmodel' has no row"):
        read_systems(manifest, [])


def test_differences_by_hand():
    assert marked("The old king [sigh] left.", "the KING [Sigh] went", "en") == [
        ("same", "the "),
        ("missing", "old"),
        ("same", "KING [Sigh] "),
        ("added", "went"),
        ("missing", "left."),
    ]
    assert marked("今天很好", "今天，很号", None)[1:] == [("added", "号"), ("missing", "好")]


@given(*[st.text("ab [].<好\n", max_size=12)] * 2)
def test_marks_lose_nothing_of_the_transcript(text, transcript):
    kept = [piece for mark, piece in marked(text, transcript, None) if mark != "missing"]
    assert "".join(kept) == transcript
