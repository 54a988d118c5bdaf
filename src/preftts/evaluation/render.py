"""A table as JSON, CSV, Markdown and LaTeX. Rates are fractions in data and percent on the page."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict

import pandas as pd
from tabulate import tabulate

from preftts.evaluation.papers import PaperTable
from preftts.evaluation.statistics import Estimate, Interval
from preftts.evaluation.tables import Table
from preftts.evaluation.tag_counts import TagCount

TITLES = {
    "cer": "CER %",
    "wer": "WER %",
    "pinyin_cer": "Pinyin CER %",
    "nv_cer": "NV-CER %",
    "pcer": "PCER %",
    "sim": "SIM",
    "f0_rmse": "F0 RMSE",
    "dnsmos": "DNSMOS",
    "dnsmos_sig": "DNSMOS SIG",
    "dnsmos_bak": "DNSMOS BAK",
    "utmos": "UTMOS",
    "broken": "Broken %",
}
DECIMALS_IN_DATA = 6

TagsByArm = Mapping[str, Mapping[str, TagCount]]


def as_json(table: Table) -> str:
    cells = {
        arm: {
            metric: {
                name: round(value, DECIMALS_IN_DATA)
                for name, value in (asdict(cell.value) | {"p": cell.p}).items()
            }
            for metric, cell in row.items()
        }
        for arm, row in table.rows.items()
    }
    return json.dumps(cells, indent=2) + "\n"


def as_csv(table: Table, paper: PaperTable | None) -> str:
    records = [
        {"arm": arm, "metric": metric, **asdict(cell.value), "p": cell.p}
        | {f"change_{name}": value for name, value in asdict(cell.change).items()}
        | ({"paper": paper.rows.get(arm, {}).get(metric)} if paper else {})
        for arm, row in table.rows.items()
        for metric, cell in row.items()
    ]
    return str(pd.DataFrame(records).round(DECIMALS_IN_DATA).to_csv(index=False))


def as_markdown(
    table: Table, name: str, paper: PaperTable | None, tags: TagsByArm, notes: Sequence[str]
) -> str:
    changes = [
        [arm, *(_change(metric, cell) for metric, cell in row.items())]
        for arm, row in table.rows.items()
        if arm != table.baseline
    ]
    fewer = ", ".join(f"{metric} over {count}" for metric, count in table.fewer.items())
    prompts = f"{table.prompts} prompts" + (f" ({fewer})" if fewer else "")
    parts = [
        f"# {name}",
        f"Means over {prompts}, with 95% bootstrap intervals.",
        means_as_markdown(table),
        f"Change from `{table.baseline}`, paired by prompt:",
        _grid(changes, table.metrics, "github"),
    ]
    if tags:
        parts += ["Precision / recall of each tag, in percent:", _tag_grid(tags)]
    if paper:
        metrics = list(next(iter(paper.rows.values())))
        rows = [[arm, *(_number(m, row[m]) for m in metrics)] for arm, row in paper.rows.items()]
        parts += [f"The paper's figures: {paper.source}.", _grid(rows, metrics, "github")]
    left_out = [
        f"{count} prompts are left out of {metric} in every arm: their reference has no "
        f"{'tag' if metric == 'pcer' else 'speech'}."
        for metric, count in table.unmeasured.items()
    ]
    parts.append("\n".join(f"- {note}" for note in [*notes, *left_out]))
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
    return str(pd.DataFrame(records).round(DECIMALS_IN_DATA).to_csv(index=False))


def as_latex(table: Table) -> str:
    return _grid(_means(table), table.metrics, "latex_booktabs") + "\n"


def title(metric: str) -> str:
    return TITLES.get(metric, metric)


def page_scale(metric: str) -> int:
    return 100 if title(metric).endswith("%") else 1


def _means(table: Table) -> list[list[str]]:
    return [
        [arm, *(_interval(metric, cell.value) for metric, cell in row.items())]
        for arm, row in table.rows.items()
    ]


def _grid(rows: Sequence[Sequence[str]], metrics: Sequence[str], style: str) -> str:
    headers = ["Arm", *map(title, metrics)]
    return str(tabulate(rows, headers, tablefmt=style, disable_numparse=bool(rows)))


def _tag_grid(tags: TagsByArm) -> str:
    names = sorted({tag for counts in tags.values() for tag in counts})
    rows = [[arm, *(str(counts.get(tag, "")) for tag in names)] for arm, counts in tags.items()]
    return str(tabulate(rows, ["Arm", *names], tablefmt="github"))


def _number(metric: str, value: float, sign: str = "") -> str:
    scale = page_scale(metric)
    return f"{value * scale:{sign}.{3 if scale == 1 else 2}f}"


def _interval(metric: str, interval: Interval, sign: str = "") -> str:
    mean, low, high = (_number(metric, value, sign) for value in asdict(interval).values())
    return f"{mean} [{low}, {high}]"


def _change(metric: str, cell: Estimate) -> str:
    p = "p<0.001" if cell.p < 0.001 else f"p={cell.p:.3f}"
    return f"{_interval(metric, cell.change, '+')} {p}"
