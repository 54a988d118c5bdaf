"""No command replaces what it did not write, and git stages no recording or listener's name."""

import json
import subprocess
from pathlib import Path

import pytest
from builders import read_jsonl, save, vowels, write_jsonl
from systems_on_disk import write_systems
from toy import Experiment
from typer.testing import CliRunner

from preftts.cli import app
from preftts.common.errors import InputError
from preftts.common.outputs import LEDGER, OutputFile
from preftts.evaluation.listening.protocols import PROTOCOLS, design_trials
from preftts.evaluation.listening.votes import Votes
from preftts.evaluation.report.folders import report_folder
from preftts.evaluation.systems import lineup, read_systems
from preftts.pipeline.store.migrations import keep_private_files_out_of_git

FILE_COMMANDS = {
    "check": ["check", "lj", "--tags", "tags.yaml"],
    "score": ["score", "heard.jsonl", "--metrics", "cer", "--tags", "tags.yaml"],
    "pairs": ["pairs", "scores.jsonl", "--strategy", "single", "--metrics", "cer"],
}
COMPARE = ["compare", "systems.jsonl", "--metrics", "cer"]


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(vowels("ae"), Path("lj/wavs/one.wav"))
    Path("lj/metadata.csv").write_text("one|a e\n")
    Path("tags.yaml").write_text("corpus: {laugh: Laughter}")
    write_jsonl(Path("heard.jsonl"), [{"id": "one", "text": "a e", "transcript": "a"}])
    rows = [{"id": name, "prompt_id": "p", "cer": cer} for name, cer in (("a", 0), ("b", 1))]
    write_jsonl(Path("scores.jsonl"), rows)
    write_systems(tmp_path)
    Path("link.csv").symlink_to("lj/metadata.csv")
    Path("hard.wav").hardlink_to("lj/wavs/one.wav")


def run(*arguments):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refused(*arguments, match):
    before = snapshot()
    with pytest.raises(InputError, match=match):
        run(*arguments)
    return snapshot() == before


def listening_test(path):
    items = lineup(read_systems(Path("systems.jsonl"), []))
    trials = design_trials(items, [("newmodel", "oldmodel")], PROTOCOLS["abx"], 2)
    votes = Votes.create(Path(path), "abx", trials)
    votes.cast(votes.join("Ann"), 0, {"preference": "a"})
    return path


def staged():
    command = "git init -q && git add . && git ls-files"
    return set(subprocess.check_output(command, shell=True, text=True).splitlines())


def as_released(folder):
    """Earlier releases wrote neither of these."""
    for name in (LEDGER, ".gitignore"):
        Path(folder, name).unlink(missing_ok=True)


@pytest.mark.parametrize("command", FILE_COMMANDS)
@pytest.mark.parametrize(
    "out",
    ["lj/metadata.csv", "lj/wavs/one.wav", "tags.yaml", "heard.jsonl", "link.csv", "hard.wav"],
)
def test_no_input_and_no_other_file_is_replaced(command, out):
    assert refused(*FILE_COMMANDS[command], "--out", out, match=Path(out).resolve().name + "|link")


@pytest.mark.parametrize("command", FILE_COMMANDS)
def test_a_command_replaces_its_own_file_until_someone_changes_it(command):
    (out := Path("out.jsonl")).touch()
    for _ in range(2):
        run(*FILE_COMMANDS[command], "--out", "out.jsonl")
    assert len(read_jsonl(out)) == 1
    for other in FILE_COMMANDS.keys() - {command}:
        assert refused(*FILE_COMMANDS[other], "--out", "out.jsonl", match=f"not `{other}`'s own")
    out.write_text(out.read_text() * 2)
    assert refused(*FILE_COMMANDS[command], "--out", "out.jsonl", match="has changed since")


def test_a_commands_own_file_is_spared_while_it_is_the_input():
    run(*FILE_COMMANDS["score"], "--out", "out.jsonl")
    command = ["score", "out.jsonl", "--metrics", "cer", "--out", "out.jsonl"]
    assert refused(*command, match="would overwrite the input")


def test_synthesize_spares_a_clip_and_export_a_link(tmp_path):
    Experiment.released(tmp_path)
    speak = ["synthesize", "mpo", "a e", "--speaker", "low", "--out"]
    assert refused(*speak, "data/0.wav", match="not `synthesize`'s own")
    for seed in "01":
        run(*speak, "said.wav", "--seed", seed)
    Path("model").symlink_to("nowhere")
    assert refused("export", "mpo", "model", "--checkpoint", "4", match="exists already")


@pytest.mark.parametrize("has_replaced", [False, True])
def test_an_interrupted_write_can_be_repeated(monkeypatch, has_replaced):
    OutputFile("score", out := Path("out")).write(b"first")
    replace = Path.replace

    def interrupt(source, target):
        if target.name != "out" or has_replaced:
            replace(source, target)
        if target.name == "out":
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(Path, "replace", interrupt)
        OutputFile("score", out).write(b"second")
    OutputFile("score", out).write(b"third")
    assert out.read_bytes() == b"third"


@pytest.mark.parametrize("is_released", [False, True])
def test_a_new_report_replaces_its_own_files_and_no_others(is_released):
    run(*COMPARE, "--out", "out")
    if is_released:
        as_released("out")
    clips = set(Path("out/assets").glob("*.flac"))
    mine = [Path("out", name) for name in ("assets/logo.png", "assets/a.flac", "page-notes.html")]
    for path in mine:
        path.write_text("mine")
    assert refused("votes", listening_test("t.sqlite"), "--out", "out", match="`compare` wrote")
    save(vowels("uuu"), Path("oldmodel/p0.wav"))
    run(*COMPARE, "--out", "out")
    assert [path.read_text() for path in mine] == ["mine"] * 3
    assert sum(not clip.exists() for clip in clips) == 1
    Path("out/table.md").write_text("edited")
    assert refused(*COMPARE, "--out", "out", match=r"table\.md has changed")


@pytest.mark.parametrize("is_released", [False, True])
def test_votes_leave_the_experiments_report_alone(is_released):
    with report_folder("report", Path("report")).writing() as folder:
        (folder / "assets").mkdir()
        for name in ("index.html", "assets/report.js"):
            (folder / name).write_text("the report")
    if is_released:
        as_released("report")
    assert refused("votes", listening_test("t.sqlite"), "--out", "report", match="`report` wrote")


def test_a_comparison_spares_its_own_scores_when_it_reads_them():
    run(*COMPARE, "--out", "out")
    assert refused("compare", "out/scores.jsonl", "--out", "out", match="overwrite the input")


def test_a_ledger_cannot_have_a_file_outside_its_folder_deleted():
    run(*COMPARE, "--out", "out")
    ledger = json.loads((path := Path("out", LEDGER)).read_text())
    Path("copy.md").write_bytes(Path("out/table.md").read_bytes())
    ledger["files"]["../copy.md"] = ledger["files"]["table.md"]
    path.write_text(json.dumps(ledger))
    run(*COMPARE, "--out", "out")
    assert Path("copy.md").exists()


def test_git_stages_no_test_vote_or_comparison_wherever_it_is_written():
    Path(".gitignore").write_text("/mine")
    before = staged()
    for test in ("listening/a.sqlite", "here [1].db", "lj/b.sqlite"):
        run("votes", listening_test(test), "--out", "any/where")
    run(*COMPARE, "--out", "else/where")
    Path("mine").touch()
    Path("lj/notes.txt").touch()
    assert staged() - before == {"lj/notes.txt"}


def test_sharing_hides_what_an_earlier_release_left_for_git():
    before = staged()
    run("votes", listening_test("listening/a.sqlite"), "--out", "votes")
    run(*COMPARE)
    for folder in ("listening", "votes", "comparison"):
        as_released(folder)
    Path("ratings/.answers").mkdir(parents=True)
    Path("ratings/.answers/a.json").touch()
    keep_private_files_out_of_git()
    assert staged() == before
