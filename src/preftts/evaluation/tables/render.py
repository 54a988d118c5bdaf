"""A table as JSON, CSV, Markdown and LaTeX. Rates are fractions in data and percent on the page."""

import html
import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from itertools import starmap

import pandas as pd
from tabulate import tabulate

from preftts.evaluation.tables.papers import PaperTable
from preftts.evaluation.tables.statistics import Estimate, Interval
from preftts.evaluation.tables.table import Summary, Table
from preftts.scoring.clip import Measurement
from preftts.scoring.metrics.built_in import COST
from preftts.scoring.metrics.registry import describe
from preftts.text.tag_counts import TagCount

HARVEST = "Harvest, aligned on mel-cepstra, as in ESPnet"
AUTOCORRELATION = "autocorrelation, aligned on MFCCs; not comparable with ESPnet's procedure"
RULES = {
    "nv_paper": "CER is NV-CER without tags: it counts pinyin syllables and whole Latin words.",
    "nv_bench": "NV-CER (their OCER), PCER and CER follow NV-Bench's rule.",
}
HOLM = "In parentheses is p after Holm's correction for all the tests that have one."
DECIMALS_IN_DATA = 6
FORMULA_START = r"^(?=\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n])"

TagsByArm = Mapping[str, Mapping[str, TagCount]]


def as_json(table: Table) -> str:
    cells = {
        arm: {
            metric: {
                name: round(value, DECIMALS_IN_DATA)
                for name, value in (asdict(cell.value) | {"p": cell.p}).items()
            }
            | ({"seeds": [round(v, DECIMALS_IN_DATA) for v in cell.seeds]} if cell.seeds else {})
            for metric, cell in row.items()
        }
        for arm, row in table.rows.items()
    }
    return json.dumps(cells, indent=2) + "\n"


def as_csv(table: Table, paper: PaperTable | None) -> str:
    records = [
        {"arm": arm, "metric": metric, **asdict(cell.value), **_test(cell)}
        | ({"paper": paper.rows.get(arm, {}).get(metric)} if paper else {})
        | {"holm_p": cell.holm_p}
        for arm, row in table.rows.items()
        for metric, cell in row.items()
    ]
    return csv_text(pd.DataFrame(records))


def contrasts_as_csv(table: Table) -> str:
    records = [
        {"arm": c.arm, "against": c.against, "metric": metric, **_test(cell), "holm_p": cell.holm_p}
        for c in table.contrasts
        for metric, cell in c.cells.items()
    ]
    return csv_text(pd.DataFrame(records))


def _test(cell: Estimate) -> dict[str, float]:
    return {"p": cell.p} | {f"change_{name}": value for name, value in asdict(cell.change).items()}


def csv_text(frame: pd.DataFrame) -> str:
    """An apostrophe keeps a spreadsheet from taking a text for a formula."""
    cells = frame.round(DECIMALS_IN_DATA).map(
        lambda cell: re.sub(FORMULA_START, "'", cell) if isinstance(cell, str) else cell
    )
    return str(cells.to_csv(index=False))


def markdown_text(text: str) -> str:
    return re.sub(r"[\\|\[\]*`]", r"\\\g<0>", html.escape(" ".join(text.split()), quote=False))


def scorer_notes(needs: Collection[Measurement], rule: str, speaker: str, pitch: str) -> list[str]:
    notes = [RULES[rule]] if rule in RULES else []
    notes += [f"SIM: `{speaker}`."] if "embedding" in needs else []
    tracker = HARVEST if pitch == "harvest" else AUTOCORRELATION
    return notes + ([f"F0 RMSE: {tracker}."] if "contour" in needs else [])


def as_markdown(summary: Summary, name: str, paper: PaperTable | None, tags: TagsByArm) -> str:
    table = summary.table
    tested = [metric for metric in table.metrics if metric != COST.name]
    changes = [
        [arm, *(_change(metric, row[metric]) for metric in tested)]
        for arm, row in table.rows.items()
        if arm != table.baseline
    ]
    parts = [
        f"# {name}",
        table.caption,
        means_as_markdown(table),
        f"Change from `{markdown_text(table.baseline)}`, paired by prompt. {HOLM}",
        _grid(changes, tested, "github"),
    ]
    if table.contrasts:
        contrasts = [
            [f"{c.arm} against {c.against}", *starmap(_change, c.cells.items())]
            for c in table.contrasts
        ]
        parts += ["Contrasts:", _grid(contrasts, table.goals, "github")]
    if seeds := [
        [arm, *(", ".join(number(m, value) for value in row[m].seeds) for m in table.goals)]
        for arm, row in table.rows.items()
        if row[table.goals[0]].seeds
    ]:
        parts += ["Each seed's mean:", _grid(seeds, table.goals, "github")]
    if tags:
        parts += ["Precision / recall of each tag, in percent:", _tag_grid(tags)]
    if paper:
        metrics = paper.metrics
        rows = [[arm, *(number(m, row[m]) for m in metrics)] for arm, row in paper.rows.items()]
        parts += [f"The paper's figures: {paper.source}.", _grid(rows, metrics, "github")]
    parts.append("\n".join(f"- {note}" for note in summary.all_notes))
    return "\n\n".join(parts) + "\n"


def means_as_markdown(table: Table) -> str:
    return _grid(_means(table), table.metrics, "github")


def tags_as_csv(tags: TagsByArm) -> str:
    records = [
        {
            "arm": arm,
            "tag": tag,
            **asdict(count),
            "precision": count.precision,
            "recall": count.recall,
        }
        for arm, counts in tags.items()
        for tag, count in counts.items()
    ]
    return csv_text(pd.DataFrame(records))


def as_latex(table: Table) -> str:
    return _grid(_means(table), table.metrics, "latex_booktabs") + "\n"


def title(metric: str) -> str:
    if metric.startswith("model_"):
        return f"Model-rated {metric.removeprefix('model_')}"
    return describe(metric).title or metric


def page_scale(metric: str) -> int:
    return 100 if title(metric).endswith("%") else 1


def _means(table: Table) -> list[list[str]]:
    return [
        [arm, *(_mean(metric, cell.value) for metric, cell in row.items())]
        for arm, row in table.rows.items()
    ]


def _mean(metric: str, value: Interval) -> str:
    return number(metric, value.mean) if metric == COST.name else _interval(metric, value)


def _grid(rows: Sequence[Sequence[str]], metrics: Sequence[str], style: str) -> str:
    headers = ["Arm", *map(title, metrics)]
    if style == "github":
        headers = list(map(markdown_text, headers))
        rows = [[markdown_text(arm), *cells] for arm, *cells in rows]
    return str(tabulate(rows, headers, tablefmt=style, disable_numparse=bool(rows)))


def _tag_grid(tags: TagsByArm) -> str:
    names = sorted({tag for counts in tags.values() for tag in counts})
    rows = [[arm, *(str(counts.get(tag, "")) for tag in names)] for arm, counts in tags.items()]
    return str(tabulate(rows, ["Arm", *names], tablefmt="github"))


def number(metric: str, value: float, sign: str = "") -> str:
    scale = page_scale(metric)
    return f"{value * scale:{sign}.{1 if metric == COST.name else 3 if scale == 1 else 2}f}"


def p_value(p: float) -> str:
    return "p<0.001" if p < 0.001 else f"p={p:.3f}"


def _interval(metric: str, interval: Interval, sign: str = "") -> str:
    mean, low, high = (number(metric, value, sign) for value in asdict(interval).values())
    return f"{mean} [{low}, {high}]"


def _change(metric: str, cell: Estimate) -> str:
    corrected = "" if cell.holm_p is None else f" ({p_value(cell.holm_p).lstrip('p=')})"
    return f"{_interval(metric, cell.change, '+')} {p_value(cell.p)}{corrected}"
