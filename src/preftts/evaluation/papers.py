"""Figures published in the papers, to show beside ours."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PaperTable:
    source: str
    rows: dict[str, dict[str, float]]


_MPO = "(Xia et al., arXiv 2509.00685; their Mandarin data, model and scorers)"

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
}
