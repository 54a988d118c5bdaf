"""Commands that set systems side by side: by their scores, before listeners, before a model."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from preftts.api import scores as api
from preftts.cli import options
from preftts.common.errors import InputError
from preftts.common.git_ignore import keep_out_of_git

if TYPE_CHECKING:
    from preftts.evaluation.lineup import Item

app = typer.Typer()

Folders = Annotated[
    list[str] | None,
    typer.Argument(
        help="For each system, FOLDER or NAME=FOLDER, with files named by the rows' ids."
    ),
]
Lineup = Annotated[str, typer.Argument(help="A built table, or a manifest as for `compare`.")]


@app.command()
def compare(
    manifest: options.Manifest,
    folders: Folders = None,
    out: Annotated[Path, typer.Option(help="The folder to write.")] = Path("comparison"),
    baseline: Annotated[str | None, typer.Option(help="Default: the first system.")] = None,
    metrics: Annotated[
        str | None, typer.Option(help="Default: cer, and sim and f0_rmse if the rows allow them.")
    ] = None,
    asr: options.Asr = None,
    transcript_field: options.TranscriptField = None,
    speaker: options.SpeakerEncoder = "resemblyzer",
    quality: options.Quality = None,
    pitch: options.Pitch = "harvest",
    w_nv: options.TagCost = 1,
    rule: options.CountingRule = "standard",
    tags: options.TagsFile = None,
    device: options.Device = "auto",
) -> None:
    """Score any systems' audio of the same prompts, and write a table and a report."""
    compared = api.compare(
        manifest,
        folders or [],
        metrics=metrics,
        baseline=baseline,
        out=out,
        asr=asr,
        transcript_field=transcript_field,
        speaker=speaker,
        quality=quality,
        pitch=pitch,
        w_nv=w_nv,
        rule=rule,
        tags=tags,
        device=device,
    )
    print(compared)
    print(f"Open {out / 'index.html'}", file=sys.stderr)


@app.command()
def listen(
    source: Annotated[
        str,
        typer.Argument(
            help="A built table, a manifest as for `compare`, a test's .sqlite, or an arm or sft "
            "to choose among its candidates."
        ),
    ],
    folders: Folders = None,
    system: Annotated[
        list[str] | None, typer.Option(help="A system under test. Default: all but the rivals.")
    ] = None,
    against: Annotated[
        list[str] | None, typer.Option(help="A rival, or `recordings`. Default: the first system.")
    ] = None,
    protocol: Annotated[
        Literal["abx", "nv"], typer.Option(help="MPO's one question, or the NV paper's four.")
    ] = "abx",
    prompts: Annotated[int, typer.Option(min=1, max=5000, help="How many, for each pair.")] = 20,
    votes: Annotated[Path | None, typer.Option(help="Default: listening/SOURCE.sqlite.")] = None,
    host: Annotated[
        str, typer.Option(help="Anyone who reaches it can listen and vote.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8765,
    experiment: options.ExperimentFolder = Path(),
) -> None:
    """Serve a blind A/B/Tie listening test until it is interrupted."""
    from preftts.evaluation.lineup import RECORDINGS
    from preftts.evaluation.listening.protocols import PROTOCOLS, design_trials
    from preftts.evaluation.listening.server import listening_server
    from preftts.evaluation.listening.votes import VOTES_FOLDER, Votes

    if source.endswith(".sqlite"):
        test = Votes(Path(source))
    else:
        items, names = _lineup(source, folders or [], experiment, prompts)
        rivals = against or names[:1]
        tested = system or [name for name in names if name not in (*rivals, RECORDINGS)]
        pairs = list(dict.fromkeys((name, rival) for name in tested for rival in rivals))
        trials = design_trials(items, pairs, PROTOCOLS[protocol], prompts)
        path = (
            votes
            or experiment
            / VOTES_FOLDER
            / f"{Path(source).stem if Path(source).exists() else source}.sqlite"
        )
        test = Votes.create(path, protocol, trials)
    server = listening_server(test, host, port)
    print(f"{test.trials} trials at http://{host}:{server.port}/", flush=True)
    print(f"Stop with Ctrl-C. For the results: preftts votes {test.path}", flush=True)
    with suppress(KeyboardInterrupt):
        server.serve_forever()


@app.command("votes")
def votes_command(
    test: Annotated[Path, typer.Argument(help="The .sqlite file of a listening test.")],
    out: Annotated[Path | None, typer.Option(help="A folder for a page and every vote.")] = None,
    pairs: Annotated[
        Path | None, typer.Option(help="A file of the winners and losers, for an arm to train on.")
    ] = None,
) -> None:
    """Print the results of a listening test."""
    import pandas as pd

    from preftts.evaluation.listening.results import read_results
    from preftts.evaluation.listening.votes import Votes
    from preftts.evaluation.tables.render import csv_text

    results = read_results(test)
    if out:
        from preftts.evaluation.report.folders import VOTES, report_folder
        from preftts.evaluation.report.pages import write_report

        with report_folder("votes", out).writing() as folder:
            write_report([], folder, {test.stem: results})
            rows = pd.DataFrame(Votes(test).rows())
            (folder / VOTES).write_bytes(csv_text(rows).encode("utf-8-sig"))
    print(results.as_markdown())
    if pairs:
        from preftts.evaluation.listening.preferences import write_pairs

        print(write_pairs(Votes(test), pairs), file=sys.stderr)


@app.command()
def rate(
    source: Lineup,
    rater: Annotated[str, typer.Option(help="gemini:MODEL or openai:MODEL.")],
    folders: Folders = None,
    base_url: Annotated[str | None, typer.Option(help="Another address for that API.")] = None,
    system: Annotated[
        list[str] | None, typer.Option(help="The baseline first. Default: all.")
    ] = None,
    prompts: Annotated[int | None, typer.Option(min=2, help="Default: all.")] = None,
    send: Annotated[
        bool, typer.Option("--send", help="Without it, only count the requests.")
    ] = False,
    experiment: options.ExperimentFolder = Path(),
) -> None:
    """Have a language model rate each system's audio. This sends the audio to its server."""
    from preftts.evaluation.lineup import RECORDINGS, pick_items
    from preftts.evaluation.llm_raters import panel
    from preftts.evaluation.llm_raters.endpoints import Endpoint
    from preftts.evaluation.llm_raters.table import (
        ANSWERS,
        RATINGS,
        RATINGS_FOLDER,
        ratings_folder,
        ratings_summary,
    )
    from preftts.evaluation.tables.files import write_table

    endpoint, folder = Endpoint(rater, base_url), experiment / RATINGS_FOLDER
    items, names = _lineup(source, folders or [], experiment)
    systems = list(dict.fromkeys(system or (name for name in names if name != RECORDINGS)))
    if len(picked := pick_items(items, systems, prompts)) < 2:
        raise InputError("ratings need at least two prompts")
    requests = panel.plan_requests(picked, systems, endpoint, folder / ANSWERS)
    output = ratings_folder(folder / Path(source).resolve().stem)
    waiting = panel.unanswered(requests)
    print(
        f"{len(waiting)} requests to {endpoint.url}, each with {len(systems)} clips; "
        f"{len(requests) - len(waiting)} more are answered already.",
        file=sys.stderr,
    )
    if waiting and not send:
        print("Nothing was sent: add --send.", file=sys.stderr)
        return
    folder.mkdir(parents=True, exist_ok=True)
    keep_out_of_git(folder, [ANSWERS])
    if waiting:
        panel.send(waiting, endpoint.connect())
    with output.writing() as built:
        write_table(built, RATINGS, ratings_summary(requests, systems, rater))
    print((output.folder / f"{RATINGS}.md").read_text("utf-8"))


def _lineup(
    source: str, folders: Sequence[str], experiment: Path, candidates: int = 0
) -> tuple[list[Item], list[str]]:
    """The prompts with their clips, and the systems. An arm gets so many prompts' candidates."""
    if candidates and not (folders or Path(source).is_file()) and _is_arm(source, experiment):
        with options.inside(experiment):
            from preftts.pipeline.outputs.candidates import candidate_lineup

            return candidate_lineup(source, candidates)
    if folders or not source.isidentifier() or Path(source).is_file():
        from preftts.evaluation.systems import lineup, read_systems

        systems = read_systems(Path(source), folders)
        return lineup(systems), list(systems)
    with options.inside(experiment):
        from preftts.pipeline.outputs.reporting import built_lineup

        return built_lineup(source)


def _is_arm(name: str, experiment: Path) -> bool:
    """A table of the same name comes first."""
    if not (experiment / "params.yaml").is_file():
        return False
    from preftts.pipeline.config.file import load_config

    with options.inside(experiment):
        studies = load_config(Path("params.yaml")).all_studies
    is_table = any(name in study.tables for study in studies)
    return not is_table and any(name.rpartition(".")[2] in study.model_rows for study in studies)
