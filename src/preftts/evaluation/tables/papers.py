"""Figures published in the papers, to show beside ours."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PaperTable:
    source: str
    rows: dict[str, dict[str, float]]

    @property
    def metrics(self) -> list[str]:
        return list(next(iter(self.rows.values())))


_MPO = "(Xia et al., arXiv 2509.00685; their Mandarin data, model and scorers)"

_NV = "(Li et al., arXiv 2608.24163; CosyVoice2 on Mandarin, with their recogniser)"

# NV-CER, PCER and CER in percent, on the single-tag test set.
_SINGLE_TAG = {
    "base": (3.47, 32.78, 2.74),
    "sft": (3.62, 30.78, 2.93),
    "gt_dpo": (93.42, 104.89, 93.20),
    "gt_dpo_sft": (9.43, 39.33, 8.66),
    "hybrid_dpo": (65.18, 75.22, 64.99),
    "hybrid_dpo_sft": (7.64, 33.22, 7.00),
    "no_nv_dpo": (22.95, 52.89, 22.23),
    "no_nv_dpo_sft": (3.68, 25.56, 3.12),
    **dict.fromkeys(("syn_dpo", "syn_dpo_epoch_1", "wnv_1"), (2.59, 21.33, 2.09)),
    "syn_dpo_epoch_2": (31.32, 56.89, 30.83),
    **dict.fromkeys(("syn_dpo_sft", "syn_dpo_sft_epoch_1"), (3.03, 23.00, 2.52)),
    "syn_dpo_sft_epoch_2": (3.25, 21.78, 2.78),
    "syn_dpo_sft_epoch_3": (3.29, 21.89, 2.83),
    "wnv_5": (3.02, 18.22, 2.60),
    "wnv_10": (2.91, 18.11, 2.52),
    "asr_cer_dpo": (2.95, 25.78, 2.36),
    "asr_cer_dpo_sft": (3.35, 26.00, 2.78),
    "composite_dpo": (2.58, 22.44, 2.09),
    "composite_dpo_sft": (3.07, 24.89, 2.56),
}
_MULTI_TAG = {
    "base": (4.98, 39.28, 3.69),
    "sft": (5.11, 35.58, 3.94),
    "asr_cer_dpo": (4.94, 37.71, 3.64),
    "syn_dpo": (4.29, 28.40, 3.52),
    "wnv_10": (4.57, 24.58, 3.91),
    "composite_dpo": (4.25, 31.31, 3.27),
}
_LOSSES = ("dpo", "dpo_sft")


def _nv(table: str, figures: dict[str, tuple[float, float, float]], arms: list[str]) -> PaperTable:
    rows = {
        arm: {
            m: value / 100 for m, value in zip(("nv_cer", "pcer", "cer"), figures[arm], strict=True)
        }
        for arm in ("base", *arms)
    }
    return PaperTable(f"Table {table} {_NV}", rows)


PAPER_TABLES = {
    "mpo_table1": PaperTable(
        f"MPO, Table 1 {_MPO}",
        {
            "sft": {"cer": 0.0472},
            "without_ce_step_5000": {"cer": 0.0457},
            "without_ce_step_10000": {"cer": 0.0641},
            "without_ce_step_15000": {"cer": 0.1452},
            "with_ce_step_20000": {"cer": 0.0424},
        },
    ),
    "mpo_table2": PaperTable(
        f"MPO, Table 2 {_MPO}",
        {
            "sft": {"cer": 0.0472, "sim": 0.548, "f0_rmse": 0.337},
            "cer_only": {"cer": 0.0424, "sim": 0.549, "f0_rmse": 0.322},
            "sim_only": {"cer": 0.0550, "sim": 0.576, "f0_rmse": 0.283},
            "prosody_only": {"cer": 0.0486, "sim": 0.537, "f0_rmse": 0.237},
            "combined": {"cer": 0.0430, "sim": 0.564, "f0_rmse": 0.218},
            "mpo": {"cer": 0.0390, "sim": 0.577, "f0_rmse": 0.279},
        },
    ),
    "nv_table1": _nv(
        "I",
        _SINGLE_TAG,
        [f"{pairs}_{loss}" for pairs in ("gt", "hybrid", "no_nv", "syn") for loss in _LOSSES],
    ),
    "nv_table2": _nv("II", _SINGLE_TAG, [arm for arm in _SINGLE_TAG if "epoch" in arm]),
    "nv_table3": _nv("III", _SINGLE_TAG, ["sft", "wnv_1", "wnv_5", "wnv_10"]),
    "nv_table4": _nv(
        "IV",
        _SINGLE_TAG,
        ["sft", *(f"{by}_{loss}" for loss in _LOSSES for by in ("asr_cer", "syn", "composite"))],
    ),
    "nv_table5": _nv("V", _MULTI_TAG, list(_MULTI_TAG)),
}
