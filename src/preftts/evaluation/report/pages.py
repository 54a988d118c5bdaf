"""Writing the report. All that users wrote goes through Jinja's escaping."""

import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from preftts.evaluation.listening.results import Results
from preftts.evaluation.report import figures
from preftts.evaluation.report.examples import PLOT_HEIGHT, Sounds, examples, rivals
from preftts.evaluation.report.folders import ASSETS, FIRST_PAGE, SCRIPT
from preftts.evaluation.report.records import Comparison
from preftts.evaluation.tables import render
from preftts.evaluation.tables.table import Summary, gain_sign

WEB = Path(__file__).parents[1] / "web"
JUDGES = "Listeners and raters"


def write_report(
    comparisons: Iterable[Comparison],
    folder: Path,
    tests: Mapping[str, Results] | None = None,
    ratings: Mapping[str, Summary] | None = None,
) -> None:
    """`folder` is empty."""
    (assets := folder / ASSETS).mkdir()
    for name in ("style.css", SCRIPT):
        shutil.copyfile(WEB / name, assets / name)
    sounds = Sounds(assets)
    pages = {c.name: ("comparison.html", _contents(c, assets, sounds)) for c in comparisons}
    if tests or ratings:
        pages[JUDGES] = ("judges.html", {"tests": tests or {}, "ratings": ratings or {}})
    files = {name: f"page-{n + 1}.html" if n else FIRST_PAGE for n, name in enumerate(pages)}
    environment = _environment()
    for name, (template, contents) in pages.items():
        text = environment.get_template(template).render(contents, page=name, files=files)
        (folder / files[name]).write_text(text, "utf-8")


def _contents(comparison: Comparison, assets: Path, sounds: Sounds) -> dict[str, Any]:
    def saved(kind: str, panels: Iterable[figures.Panel]) -> dict[str, str]:
        files = {}
        for number, (caption, figure) in enumerate(panels):
            files[caption] = f"{comparison.name}.{kind}{number}.svg"
            figures.save(figure, assets / files[caption])
        return files

    if comparison.figure:
        (assets / f"{comparison.name}.png").write_bytes(comparison.figure)
    clips = _clips(comparison)
    (assets / f"{comparison.name}.csv").write_text(render.csv_text(clips), "utf-8-sig")
    return {
        "c": comparison,
        "colours": figures.colours(comparison),
        "curves": saved("curve", figures.training_panels(comparison)),
        "distributions": saved("scores", figures.distribution_panels(comparison)),
        "correlations": _correlations(comparison, clips),
        "rivals": rivals(comparison),
        "examples": examples(comparison, sounds),
    }


def _clips(comparison: Comparison) -> pd.DataFrame:
    texts = {item.prompt.id: item.prompt.text for item in comparison.items}
    clips = pd.concat(frame.assign(system=system) for system, frame in comparison.scores.items())
    columns = ["system", "prompt_id", "id", "text", "transcript", *comparison.metrics, "broken"]
    return clips.assign(text=clips["prompt_id"].map(texts))[columns].reset_index(drop=True)


def _correlations(comparison: Comparison, clips: pd.DataFrame) -> pd.DataFrame:
    """Between the ranks of a prompt's clips, signed so that a positive value is agreement."""
    frame = (
        clips[["prompt_id", *comparison.metrics]] if comparison.pool is None else comparison.pool
    )
    values = frame.drop(columns="prompt_id").astype(float)
    by_prompt = (values * list(map(gain_sign, values))).groupby(frame["prompt_id"])
    ranks = by_prompt.rank()
    return (ranks - ranks.groupby(frame["prompt_id"]).transform("mean")).corr()


def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(WEB),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        title=render.title,
        number=render.number,
        p_value=render.p_value,
        gain_sign=gain_sign,
        plot_height=PLOT_HEIGHT,
    )
    return environment
