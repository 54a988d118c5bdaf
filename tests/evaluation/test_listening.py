import io
import re
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from builders import preftts, read_jsonl, serving
from playwright.sync_api import expect
from scipy import stats
from systems_on_disk import SYSTEMS, TEXTS, write_systems

from preftts.common.errors import InputError
from preftts.data.audio import read_audio
from preftts.evaluation.listening import server
from preftts.evaluation.listening.protocols import PROTOCOLS, design_trials
from preftts.evaluation.listening.results import agreement, crossed_p, read_results
from preftts.evaluation.listening.votes import Votes
from preftts.evaluation.systems import lineup, read_systems
from preftts.scoring.pitch.contours import track_pitch


def is_new(flac):
    f0 = track_pitch(read_audio(io.BytesIO(flac)), "dio", 16_000).f0
    return np.median(f0[f0 > 0]) > 190


def answer(page, number, keys):
    """By keyboard. `keys` maps the key of the new model's side to those to press."""
    expect(page.locator("#count")).to_have_text(f"{number} of 4")
    assert page.inner_text("#text") in TEXTS
    expect(page.locator("#next")).to_be_disabled()
    for side in "ab":
        page.keyboard.press(side)
        page.wait_for_function(f"() => document.getElementById('{side}').currentTime > 0")
    a_is_new = is_new(page.request.get(page.evaluate("document.getElementById('a').src")).body())
    for key in [*keys("1" if a_is_new else "3"), "Enter"]:
        page.keyboard.press(key)


def test_two_listeners_finish_a_blind_test_across_a_kill(tmp_path, browser):
    path, sent = tmp_path / "votes.sqlite", []

    def enter(url, name):
        page = browser.new_page()
        page.on("response", sent.append)
        page.goto(url)
        page.fill("#name", name)
        page.keyboard.press("Enter")
        return page

    with serving(write_systems(tmp_path), "--protocol", "nv", "--votes", path) as url:
        ann = enter(url, "Ann")
        for number in (1, 2):
            answer(ann, number, lambda new: [new, "0", "2", new])
        expect(ann.locator("#count")).to_have_text("3 of 4")
    with serving(path) as url:
        ann, bob = enter(url, " ann "), enter(url, "Bob")
        for number in (3, 4):
            answer(ann, number, lambda new: [new, "0", "2", new])
        for number in range(1, 5):
            answer(bob, number, lambda new: [new, "2", "2", {"1": "3", "3": "1"}[new]])
        for page in (ann, bob):
            expect(page.locator("#thanks")).to_be_visible()
        seen = [f"{r.url} {r.headers}" for r in sent]
        seen += [r.text() for r in sent if r.url.startswith(url) and "json" in str(r.headers)]
    assert not re.search("|".join([*SYSTEMS, r"p\d\.wav"]), " ".join(seen))
    results = read_results(path)
    assert (results.listeners, results.finished) == (2, 2)
    assert {o.criterion: (o.win, o.tie, o.loss, o.not_applicable) for o in results.outcomes} == {
        "nv_accuracy": (8, 0, 0, 0),
        "nv_naturalness": (0, 4, 0, 4),
        "lexical_accuracy": (0, 8, 0, 0),
        "overall_naturalness": (4, 0, 4, 0),
    }
    assert "100.0 / 0.0 / 0.0" in preftts("votes", path, "--out", tmp_path / "page").stdout
    assert "'=e o e" in (tmp_path / "page" / "votes.csv").read_text()


@pytest.fixture
def trials(tmp_path):
    items = lineup(read_systems(write_systems(tmp_path), []))
    pairs = [("newmodel", "oldmodel"), ("newmodel", "recordings")]
    return design_trials(items, pairs, PROTOCOLS["abx"], 4)


def test_no_header_and_no_reference_gives_a_system_away(trials):
    for trial in trials:
        assert [read_audio(io.BytesIO(flac)).rate for flac in trial.clips] == [24_000] * 3
        assert len(set(trial.clips)) == 3


def test_each_listener_has_an_order_of_their_own_and_even_sides(trials, tmp_path):
    votes, orders = Votes.create(tmp_path / "v.sqlite", "abx", trials), set()
    for name in "abcdef":
        token = votes.join(name)
        orders.add(tuple(votes.audio(token, position, "a") for position in range(8)))
        for position in [*range(8), 0]:
            votes.cast(token, position, {"preference": "a"})
    assert len(orders) > 3
    assert [(o.win, o.loss) for o in read_results(votes.path).outcomes] == [(12, 12)] * 2


def test_a_file_of_votes_is_never_replaced(trials, tmp_path):
    votes = Votes.create(path := tmp_path / "v.sqlite", "abx", trials)
    votes.cast(votes.join("a"), 0, {"preference": "tie"})
    with pytest.raises(InputError, match="a test of other audio or settings"):
        Votes.create(path, "abx", trials[1:])
    assert len(Votes.create(path, "abx", trials).rows()) == 1


def test_the_server_takes_only_whole_votes_of_its_listeners(trials, tmp_path):
    votes = Votes.create(tmp_path / "v.sqlite", "abx", trials)
    running = server.listening_server(votes, "127.0.0.1", 0)
    running.server_close()
    client = running.app.test_client()
    token = client.post("/join", json={"name": "a"}).json["token"]
    for path, body in [
        ("/join", {"name": " "}),
        ("/join", [1]),
        ("/turns/nobody/0", {"preference": "a"}),
        (f"/turns/{token}/8", {"preference": "a"}),
        (f"/turns/{token}/0", {"preference": "na"}),
        (f"/turns/{token}/0", {}),
    ]:
        assert client.post(path, json=body).status_code == 400
    assert client.get("/", headers={"Host": "elsewhere.invalid"}).status_code == 400
    assert not votes.rows()


def test_agreement_by_hand():
    # Two of six pairable votes disagree; chance would have 36 - (9 + 4 + 1) of 30 pairs do so.
    points = pd.DataFrame([[1, 1], [1, 0], [-1, -1], [0, None]], dtype=float)
    assert agreement(points) == pytest.approx(1 - (2 / 6) / (22 / 30))
    assert agreement(points[[0]]) is None


def test_listeners_who_all_vote_alike_count_as_one():
    by_prompt = np.array([1, 1, 1, -1, 0, 1, -1, 1, 1, 0])
    many = pd.DataFrame(np.repeat(by_prompt[:, None], 50, axis=1))
    assert crossed_p(many) == pytest.approx(stats.ttest_1samp(by_prompt, 0).pvalue)
    assert crossed_p(many[[0]]) is None


@pytest.mark.parametrize("version", [1, 2])
def test_votes_become_pairs_of_audio_weighted_by_their_lead(trials, tmp_path, version):
    votes = Votes.create(path := tmp_path / "votes.sqlite", "abx", trials[::2])
    if version == 1:
        with closing(sqlite3.connect(path)) as database:
            database.executescript("DROP TABLE sources; PRAGMA user_version = 1")
    assert "no trial has a winner" in preftts("votes", path, "--pairs", tmp_path / "p").stderr
    liked = {TEXTS[0]: "new new old", TEXTS[1]: "old old old", TEXTS[2]: "new old tie"}
    for listener in range(3):
        token = votes.join(str(listener))
        while turn := votes.next_turn(token):
            sides = ("a", "b") if is_new(votes.audio(token, turn.position, "a")) else ("b", "a")
            choices = dict(zip(("new", "old", "tie"), (*sides, "tie"), strict=True))
            choice = choices[liked.get(turn.text, "tie tie tie").split()[listener]]
            votes.cast(token, turn.position, {"preference": choice})
    assert "2 pairs; 2 trials are tied" in preftts("votes", path, "--pairs", tmp_path / "p").stderr
    found = {
        row["text"]: (
            is_new((tmp_path / row["chosen"]).read_bytes()),
            row["weight"],
            row.get("speaker"),
        )
        for row in read_jsonl(tmp_path / "p")
    }
    speaker = "ann" if version == 2 else None
    assert found == {TEXTS[0]: (True, 0.3333, speaker), TEXTS[1]: (False, 1, speaker)}
