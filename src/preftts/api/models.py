"""Loading a model, sampling candidates from it, and training it on preference sets."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np

from preftts.api.arguments import Rows, RowsOrFile, StrPath, rows_or_file
from preftts.common.devices import resolve_device
from preftts.common.errors import InputError, naming_the_item, raise_problems
from preftts.common.files import write_if_changed
from preftts.common.git_ignore import IGNORE_FILE
from preftts.common.outputs import require_writable
from preftts.common.registry import split_name
from preftts.common.validation import validated
from preftts.data.audio import Waveform
from preftts.data.audio.recordings import read_recording
from preftts.data.codes import NO_CODE, frames_of, stream_of
from preftts.data.json_lines import Row, name_field, repeated_ids
from preftts.data.manifests.reading import read_manifest
from preftts.data.records import Candidate, Prompt, Utterance, Voice
from preftts.data.sources import Source
from preftts.models.codecs.codec import Codec
from preftts.models.exporting import export_model
from preftts.models.lm.teacher_forcing import Example
from preftts.models.protocols import SpeechLM
from preftts.models.registry import check_codec_fits, load_codec, load_lm, usual_codec
from preftts.preference.groups import Member, PreferenceSet, grouped
from preftts.sampling.settings import SAMPLERS, Sampler, Sampling
from preftts.scoring.metrics.registry import is_metric
from preftts.training.logprobs import frozen_logprobs
from preftts.training.loop import History, Run
from preftts.training.lora import adapted
from preftts.training.memory import cast_weights
from preftts.training.preference import train_on_preferences, training_sets
from preftts.training.settings import BATCH_TOKENS, Lora, Precision, PreferenceLoss, Schedule
from preftts.training.trackers import Tracker, tracking

CLIPS_AT_A_TIME = 32
CLIP_FIELDS = ("id", "prompt_id", "transcript", "broken", "faults", "system", "origin")


@dataclass(frozen=True, repr=False)
class Model:
    """A speech language model with its codec."""

    lm: SpeechLM
    codec: Codec
    precision: Precision = "float32"  # of the computation; the weights stay in float32
    source: str = ""  # the released weights, whose other files an export may need

    def __post_init__(self) -> None:
        try:
            check_codec_fits(self.lm, self.codec)
        except InputError as error:
            raise InputError(f"the model does not fit the codec: {error}") from error

    def save(self, folder: StrPath) -> None:
        """Write a new folder that `load_model` and the model's own inference code load."""
        export_model(self.lm, self.source, Path(folder))


def load_model(
    name: str,
    codec: str | None = None,
    *,
    options: Mapping[str, Any] | None = None,
    codec_options: Mapping[str, Any] | None = None,
    precision: Precision = "float32",
    device: str = "auto",
) -> Model:
    """`name` and `codec` are `KIND:SOURCE`. A released model's usual codec need not be named."""
    precision, device = validated(Precision, precision, "precision"), resolve_device(device)  # type: ignore[arg-type]
    if not (codec := codec or usual_codec(name)):
        raise InputError(f"{name} has no usual codec: name one, such as codec='mimi:kyutai/mimi'")
    lm = load_lm(name, options or {}, device)
    return Model(lm, load_codec(codec, codec_options or {}, device), precision, split_name(name)[1])


def sample(
    model: Model,
    rows: RowsOrFile,
    out: StrPath,
    *,
    seed: int = 0,
    batch_size: int = 256,
    sampler: str = "batched",
    **sampling: Any,
) -> Rows:
    """A row for each candidate, with its `codes` and its `audio` in the folder `out`.

    `sampling` takes the keys of `candidates` in params.yaml. Files are named by their contents, so
    a later call never changes the audio of earlier rows.
    """
    settings, folder = validated(Sampling, sampling, "sample"), Path(out).absolute()
    utterances = {row.prompt.id: row for row in read_manifest(rows_or_file(rows))}
    require_writable(folder / "audio")
    lm, prompts = model.lm, _prompts(model, utterances)
    if model.precision != "float32":  # rounding the weights themselves would spoil training
        cast_weights(lm := deepcopy(lm), model.precision)
    draw: Sampler = SAMPLERS.get(sampler)
    candidates = draw(lm, list(prompts.values()), settings, seed, batch_size)
    if not folder.exists():
        folder.mkdir(parents=True)
        (folder / IGNORE_FILE).write_text("*\n")  # its clips may be in a real person's voice
    sampled = []
    for batch in batched(candidates, CLIPS_AT_A_TIME, strict=False):
        asked = [utterances[candidate.prompt_id] for candidate in batch]
        voices = {row.prompt.id: _voice(row) for row in {id(row): row for row in asked}.values()}
        waveforms = model.codec.render(
            [c.codes for c in batch], [voices[c.prompt_id] for c in batch]
        )
        for candidate, row, waveform in zip(batch, asked, waveforms, strict=True):
            sampled.append(_candidate_row(candidate, row, _saved(waveform, folder)))
    cut = sum(candidate.truncated for candidate in candidates)
    return Rows(sampled, f"{len(sampled)} candidates for {len(prompts)} prompts, {cut} truncated")


def train(
    model: Model,
    rows: RowsOrFile,
    sets: Iterable[Mapping[str, Any]],
    *,
    schedule: Mapping[str, Any],
    loss: Mapping[str, Any] | None = None,
    lora: Mapping[str, Any] | None = None,
    seed: int = 0,
    batch_tokens: int | None = BATCH_TOKENS,
    gradient_checkpointing: bool = False,
    log_with: Sequence[Tracker] = (),
    log_project: str = "preftts",
) -> History:
    """Train `model` in place on the `sets` of sampled `rows`, and return each step's values.

    `schedule`, `loss` and `lora` are as in an arm. The reference is the model as it is now.
    """
    steps, weights = (
        validated(Schedule, schedule, "schedule"),
        validated(PreferenceLoss, loss or {}, "loss"),
    )
    adapter_shape = None if lora is None else validated(Lora, lora, "lora")
    if not (named := validated(list[PreferenceSet], list(sets), "sets")):
        raise InputError("there are no sets to train on")
    lm, used = model.lm, _named_rows(read_manifest(rows_or_file(rows), unique_ids=False), named)
    prompts = _prompts(model, {prompt_id: row for (prompt_id, _), row in used.items()})
    candidates = [_candidate(row, prompt_id, model) for (prompt_id, _), row in used.items()]
    run = Run(
        seed,
        str(lm.backbone.device),
        None,
        0,
        model.precision,
        batch_tokens,
        gradient_checkpointing,
    )
    examples = [Example.of(lm, prompts[candidate.prompt_id], candidate) for candidate in candidates]
    members = (
        Member(c.id, c.prompt_id, candidate=c, reference_logprob=logprob)
        for c, logprob in zip(
            candidates, frozen_logprobs(lm, examples, CLIPS_AT_A_TIME, run), strict=True
        )
    )
    ready, adapter = (
        training_sets(lm, prompts, grouped(members), named),
        adapted(lm, adapter_shape, seed),
    )
    try:
        with tracking(
            log_with, log_project, "train", {"loss": vars(weights), "schedule": vars(steps)}
        ) as log:
            return train_on_preferences(lm, ready, weights, steps, replace(run, log=log))
    finally:
        lm.module.zero_grad()
        if adapter:
            adapter.merge()
            lm.module.requires_grad_(True)


def _voice(row: Utterance) -> Waveform | None:
    return read_recording(row.prompt_audio, row.where) if row.prompt_audio else None


def _prompts(model: Model, rows: Mapping[str, Utterance]) -> dict[str, Prompt]:
    """By these ids, each with its voice prompt's codes."""
    by_file = {row.prompt_audio: row for row in rows.values()}

    @cache
    def codes(source: Source) -> list[int]:
        clip = read_recording(source, where := by_file[source].where)
        return stream_of(naming_the_item(model.codec.encode, [clip], lambda _: where)[0][0])

    def voice(row: Utterance) -> Voice | None:
        said = str(row.row.get("prompt_text") or "").strip()
        return Voice(said, codes(row.prompt_audio)) if row.prompt_audio else None

    return {name: replace(row.prompt, id=name, voice=voice(row)) for name, row in rows.items()}


def _saved(waveform: Waveform, folder: Path) -> Path:
    flac = waveform.to_flac()
    write_if_changed(path := folder / f"{hashlib.sha256(flac).hexdigest()[:16]}.flac", flac)
    return path


def _candidate_row(candidate: Candidate, row: Utterance, audio: Path) -> Row:
    """The prompt's own audio becomes the reference. Any scores in its row are left out."""
    sources = {
        "prompt_audio": row.prompt_audio,
        "reference_audio": row.reference_audio or row.audio,
    }
    return {
        "id": candidate.id,
        "prompt_id": candidate.prompt_id,
        **{name: value for name, value in row.row.items() if not _is_about_a_clip(name)},
        **{name: str(replace(s, file=s.file.absolute())) for name, s in sources.items() if s},
        "audio": str(audio),
        "codes": candidate.codes.tolist(),
        "truncated": candidate.truncated,
    }


def _is_about_a_clip(field: str) -> bool:
    return field in CLIP_FIELDS or is_metric(field.removesuffix("_edits").removesuffix("_length"))


def _named_rows(
    rows: Sequence[Utterance], sets: Sequence[PreferenceSet]
) -> dict[tuple[str, str], Utterance]:
    """The rows that the sets name, by prompt and id."""
    keyed = [((name_field(row.row, "prompt_id") or "", row.prompt.id), row) for row in rows]
    found, problems = dict(keyed), repeated_ids(("/".join(key), row.where) for key, row in keyed)
    wanted = dict.fromkeys((s.prompt_id, name) for s in sets for name in (*s.chosen, *s.rejected))
    problems += [
        f"no row has the prompt_id {p!r} and the id {n!r}" for p, n in wanted if (p, n) not in found
    ]
    problems += [
        f"the set of {s.prompt_id!r} lacks a side" for s in sets if not (s.chosen and s.rejected)
    ]
    first: dict[str, Utterance] = {}
    for (prompt_id, _), row in keyed:
        if (
            earlier := first.setdefault(prompt_id, row)
        ).prompt.text != row.prompt.text and prompt_id:
            problems.append(f"{row.where}: this prompt has another text at {earlier.where}")
    raise_problems(problems)
    return {key: found[key] for key in wanted}


def _candidate(row: Utterance, prompt_id: str, model: Model) -> Candidate:
    try:
        codes = frames_of(
            np.array(row.row["codes"]).astype(np.int64, casting="same_value"), model.codec.codebooks
        )
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{row.where}: codes must hold whole numbers, as `sample` gives"
        ) from error
    if ((codes < NO_CODE) | (codes >= model.lm.code_count)).any():
        raise InputError(f"{row.where}: codes must be from 0 to {model.lm.code_count - 1}")
    return Candidate(row.prompt.id, prompt_id, codes, row.row.get("truncated") is True)
