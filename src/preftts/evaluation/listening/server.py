"""The test's pages and audio. The browser learns positions and sides, never systems."""

import io
import ipaddress
import logging
import unicodedata
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from flask import Flask, Response, abort, request, send_file
from werkzeug.serving import BaseWSGIServer, make_server

from preftts.common.errors import InputError
from preftts.evaluation.listening.votes import Votes

MAX_NAME = 100
MAX_REQUEST = 10_000  # bytes


def listening_server(votes: Votes, host: str, port: int) -> BaseWSGIServer:
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    app = _app(votes)
    with suppress(ValueError):
        # Or any page could reach the test under a name of its own that points here.
        if host == "localhost" or ipaddress.IPv4Address(host).is_loopback:
            app.config["TRUSTED_HOSTS"] = [host, "localhost", "127.0.0.1"]
    return make_server(host, port, app, threaded=True)


def _app(votes: Votes) -> Flask:
    app = Flask(__name__, static_folder=Path(__file__).parents[1] / "web")
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST

    def state(token: str) -> dict[str, Any]:
        turn = votes.next_turn(token)
        return {
            "token": token,
            "questions": list(votes.protocol.questions.items()),
            "may_not_apply": votes.protocol.may_not_apply,
            "trials": votes.trials,
            "turn": turn and asdict(turn),
        }

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("listen.html")

    @app.post("/join")
    def join() -> dict[str, Any]:
        name = " ".join(unicodedata.normalize("NFKC", request.json["name"]).casefold().split())
        if not (0 < len(name) <= MAX_NAME and name.isprintable()):
            abort(400)
        return state(votes.join(name))

    @app.post("/turns/<token>/<int(max=1000000):position>")
    def vote(token: str, position: int) -> dict[str, Any]:
        votes.cast(token, position, request.json)
        return state(token)

    @app.get("/turns/<token>/<int(max=1000000):position>/<side>")
    def audio(token: str, position: int, side: str) -> Response:
        return send_file(io.BytesIO(votes.audio(token, position, side)), "audio/flac")

    @app.errorhandler(LookupError)
    @app.errorhandler(TypeError)
    def malformed(error: Exception) -> tuple[str, int]:
        return "This is no part of the test.", 400

    @app.errorhandler(InputError)
    def unsaved(error: Exception) -> tuple[str, int]:
        app.logger.error("%s", error)  # its file's name may tell what is tested
        return "The test's file cannot be written.", 503

    @app.after_request
    def confined(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = "default-src 'self'; img-src data:"
        response.headers["Cache-Control"] = "no-store"
        return response

    return app
