"""Through the real SDKs, against a local server that answers in each provider's layout."""

import base64
import io
import json
import shutil
import subprocess
import threading

import numpy as np
import pytest
from flask import Flask, request
from systems_on_disk import SYSTEMS, write_systems
from typer.testing import CliRunner
from werkzeug.serving import make_server

from preftts.cli import app
from preftts.data.audio import read_audio
from preftts.evaluation.llm_raters.rubric import WEIGHTS, parse_reply, total
from preftts.scoring.pitch.contours import track_pitch

KEY = "secret-0123456789"


class Provider:
    """Gives the higher voice 5 and the lower 3, after the `faults` that it has been handed."""

    def __init__(self):
        self.requests, self.faults, self.orders, self.app = [], [], [], Flask(__name__)
        self.app.post("/v1/models/m:generateContent")(self.gemini)
        self.app.post("/chat/completions")(self.openai)

    def gemini(self):
        parts = request.json["contents"][0]["parts"]
        parts = [p.get("text") or base64.urlsafe_b64decode(p["inlineData"]["data"]) for p in parts]
        return self.reply(
            parts, lambda text: {"candidates": [{"content": {"parts": [{"text": text}]}}]}
        )

    def openai(self):
        parts = request.json["messages"][1]["content"]
        parts = [p.get("text") or base64.b64decode(p["input_audio"]["data"]) for p in parts]
        return self.reply(parts, lambda text: {"choices": [{"message": {"content": text}}]})

    def reply(self, parts, wrapped):
        self.requests.append((str(request.headers), request.get_data(as_text=True)))
        fault = self.faults.pop() if self.faults else None
        if isinstance(fault, int):
            return {"error": {"code": fault, "message": f"Refused for {KEY}"}}, fault
        tracks = (track_pitch(read_audio(io.BytesIO(wav)), "dio", 16_000).f0 for wav in parts[2::2])
        marks = [5 if np.median(f0[f0 > 0]) > 190 else 3 for f0 in tracks]
        self.orders.append(tuple(marks))
        ratings = {
            label: dict.fromkeys(WEIGHTS, m) for label, m in zip(parts[1::2], marks, strict=True)
        }
        return wrapped(f"```json\n{json.dumps(ratings)}\n```" if fault is None else fault)


@pytest.fixture
def provider():
    server = make_server("127.0.0.1", 0, (found := Provider()).app)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    found.url = f"http://127.0.0.1:{server.port}"
    yield found
    server.shutdown()


@pytest.fixture(params=["gemini", "openai"])
def rate(request, provider, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PREFTTS_RATER_KEY", KEY)
    command = ["rate", str(write_systems(tmp_path)), "--rater", f"{request.param}:m"]
    return lambda *more: CliRunner().invoke(app, [*command, "--base-url", provider.url, *more])


def test_ratings_are_counted_first_blind_retried_and_cached(rate, provider, tmp_path):
    assert "12 requests to http://127.0.0.1" in rate().output
    assert not provider.requests
    provider.faults = ["I cannot", 429, 503, ""]
    output = rate("--send").output
    assert "Model-rated accuracy" in output
    assert "model_accuracy over 3" in output
    assert len(provider.requests) == 12 + 4
    assert set(provider.orders) == {(3, 5), (5, 3)}
    assert all(KEY in headers for headers, _ in provider.requests)
    assert not any(system in body for system in SYSTEMS for _, body in provider.requests)
    table = json.loads((tmp_path / "ratings/systems/ratings.json").read_text())
    assert [row["model_total"]["mean"] for row in table.values()] == [50, 100]
    assert "0 requests" in rate("--send").output
    assert len(provider.requests) == 16
    assert not any(KEY in p.read_text() for p in (tmp_path / "ratings").rglob("*") if p.is_file())
    staged = subprocess.check_output("git init -q && git add . && git ls-files", shell=True)
    assert b"ratings" not in staged
    (edited := tmp_path / "ratings/systems/ratings.md").write_text("mine")
    assert "ratings.md has changed" in str(rate("--send").exception)
    edited.unlink()
    shutil.copy(tmp_path / "truth/p0.wav", tmp_path / "oldmodel")
    assert "3 requests" in rate().output


@pytest.mark.parametrize(("fault", "most"), [(401, 4), (500, 12), ("{}", 12)])
def test_a_failing_server_stops_the_run_soon_without_showing_the_key(rate, provider, fault, most):
    provider.faults = [fault] * 100
    result = rate("--send")
    assert "gave no answer" in str(result.exception) or "none of 3" in str(result.exception)
    assert KEY not in f"{result.exception} {result.output}"
    assert 0 < len(provider.requests) <= most


def test_a_providers_key_goes_to_no_other_address(rate, provider, monkeypatch):
    monkeypatch.delenv("PREFTTS_RATER_KEY")
    for name in ("OPENAI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY"):
        monkeypatch.setenv(name, KEY)
    assert rate("--send", "--prompts", "2").exit_code == 0
    assert len(provider.requests) == 6
    assert KEY not in str(provider.requests)


@pytest.mark.parametrize(
    "change", [{"quality": 0}, {"effect": 6}, {"accuracy": "3"}, {"effect": None}]
)
def test_a_rating_off_its_scale_is_invalid(change):
    with pytest.raises(ValueError, match=next(iter(change))):
        parse_reply(json.dumps({"a": dict.fromkeys(WEIGHTS, 3) | change}), ["a"])


def test_the_total_by_hand():
    means = {"accuracy": 5, "effect": 0, "naturalness": 3, "quality": 2, "expression": 1}
    assert total(means) == pytest.approx(30 + 0 + 7.5 + 3.75 + 0)
