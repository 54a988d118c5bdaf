"""The metrics that preftts brings."""

from functools import partial
from typing import Any

from preftts.scoring.clip import Clip, Measurement
from preftts.scoring.metrics.metric import BUILT_IN, Direction, Function, Metric, define
from preftts.text.error_rates import rate_of

WORST_MOS, BEST_MOS = 1.0, 5.0
NO_SPEECH = "recording, or it has no speech"


def _built_in(
    name: str,
    title: str,
    better: Direction | None,
    function: Function,
    need: Measurement,
    **traits: Any,
) -> Metric:
    traits = {"title": title, "needs": frozenset([need]), "lacking": None} | traits
    return BUILT_IN.setdefault(name, define(Metric(name, better, function, **traits)))


def _error_rate(name: str, title: str, **traits: Any) -> Metric:
    def with_counts(clip: Clip) -> dict[str, float | None]:
        errors = clip.errors[name]
        counts = {f"{name}_edits": errors.edits, f"{name}_length": errors.length}
        return {name: rate_of(name, errors), **counts}

    return _built_in(name, title, "lower", with_counts, "transcript", **traits)


def _similarity(clip: Clip) -> float | None:
    if clip.voice_embedding is None:
        return None
    return SIM.worst if clip.embedding is None else float(clip.embedding @ clip.voice_embedding)


def _f0_rmse(clip: Clip) -> float | None:
    if not (clip.reference_contour and clip.reference_contour.is_voiced):
        return None
    return F0_RMSE.worst if clip.f0_rmse is None else clip.f0_rmse


def _guard(name: str, title: str) -> Metric:
    def value(clip: Clip) -> float | None:
        return clip.inspection.guards[name] if clip.inspection else None

    return _built_in(name, title, None, value, "inspection")


def _predicted(name: str, clip: Clip) -> float | None:
    return clip.values[name]


def mos_metric(name: str, scorer: str, title: str = "") -> Metric:
    function, needs = partial(_predicted, name), frozenset[Measurement](["mos"])
    return Metric(
        name, "higher", function, WORST_MOS, needs, title, lacking=None, mos_scorer=scorer
    )


def _mos(name: str, scorer: str) -> Metric:
    title = name.upper().replace("_", " ")
    return BUILT_IN.setdefault(name, define(mos_metric(name, scorer, title)))


CER = _error_rate("cer", "CER %")
_error_rate("wer", "WER %")
SIM = _built_in(
    "sim", "SIM", "higher", _similarity, "embedding", worst=0.0, margin=0.1, lacking=NO_SPEECH
)
F0_RMSE = _built_in(
    "f0_rmse", "F0 RMSE", "lower", _f0_rmse, "contour", worst=1.0, margin=0.1, lacking=NO_SPEECH
)
_error_rate("pinyin_cer", "Pinyin CER %")
NV_CER = _error_rate("nv_cer", "NV-CER %", needs_tags=True)
PCER = _error_rate("pcer", "PCER %", needs_tags=True, lacking="tag")
_guard("rate", "Syllables/s")
_guard("silence", "Silence %")
_guard("f0_spread", "F0 spread")
_mos("dnsmos", "dnsmos")
_mos("dnsmos_sig", "dnsmos")
_mos("dnsmos_bak", "dnsmos")
_mos("utmos", "utmos")

GUARDS = tuple(name for name, found in BUILT_IN.items() if not found.better)  # in every table
RECORDED_GUARDS = {guard: f"recorded_{guard}" for guard in GUARDS}  # those of a clip's recording
BROKEN = Metric("broken", "lower", title="Broken %")  # in every table too
COST = Metric("cpu_minutes", "lower", title="CPU minutes")  # of making an arm
