"""One file for each stage. `STAGES` has them in the order in which work flows through them."""

from preftts.pipeline.stage import Node
from preftts.pipeline.stages.data import (
    condition,
    corpus,
    disputed,
    ingest,
    prompts,
    respell,
    select,
    subset,
)
from preftts.pipeline.stages.measuring import (
    custom_metric,
    embed,
    find_faults,
    pitch,
    predict_mos,
    profile,
    score,
    transcribe,
)
from preftts.pipeline.stages.models import codec, pretrain, recogniser, released, sft
from preftts.pipeline.stages.preferences import (
    given_codes,
    given_sets,
    reference,
    sets,
    train,
    train_online,
)
from preftts.pipeline.stages.reports import choose, pilot, preflight, table
from preftts.pipeline.stages.speech import decode, encode, sample

_IN_ORDER: list[type[Node]] = [
    *(corpus.Corpus, prompts.Prompts, ingest.Ingest, subset.Subset, select.Select),
    *(respell.Respell, condition.Condition, released.Released, codec.TrainCodec, encode.Encode),
    *(recogniser.TrainRecogniser, pretrain.Pretrain, sft.Sft, sample.Sample, decode.Decode),
    *(transcribe.Transcribe, embed.Embed, pitch.Pitch, profile.Profile, predict_mos.PredictMos),
    *(custom_metric.CustomMetric, find_faults.FindFaults, score.Score, sets.Sets),
    *(disputed.Disputed, given_codes.GivenCodes, given_sets.GivenSets, reference.Reference),
    *(train.Train, train_online.TrainOnline, table.Table, choose.Choose, preflight.Preflight),
    pilot.Pilot,
]
STAGES = {kind.stage: kind for kind in _IN_ORDER}
