"""Loading a model, and sampling candidates from it."""

import hashlib
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache
from itertools import batched
from pathlib import Path
from typing import Any

from preftts.api.arguments import Rows, RowsOrFile, StrPath, rows_or_file
from preftts.common.devices import resolve_device
from preftts.common.errors import InputError, naming_the_item
from preftts.common.files import write_if_changed
from preftts.common.git_ignore import IGNORE_FILE
from preftts.common.outputs import require_writable
from preftts.common.registry import split_name
from preftts.common.validation import validated
from preftts.data.audio import Waveform
from preftts.data.audio.recordings import read_recording
from preftts.data.codes import stream_of
from preftts.data.json_lines import Row
from preftts.data.manifests.reading import read_manifest
from preftts.data.records import Candidate, Prompt, Utterance, Voice
from preftts.data.sources import Source
from preftts.models.codecs.codec import Codec
from preftts.models.exporting import export_model
from preftts.models.protocols import SpeechLM
from preftts.models.registry import check_codec_fits, load_codec, load_lm, usual_codec
from preftts.sampling.settings import SAMPLERS, Sampler, Sampling
from preftts.scoring.metrics.registry import is_metric
from preftts.training.memory import cast_weights
from preftts.training.settings import Precision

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
    lm, prompts = model.lm, prompts_of(model, utterances)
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
        voices = {row.prompt.id: voice_of(row) for row in {id(row): row for row in asked}.values()}
        waveforms = model.codec.render(
            [c.codes for c in batch], [voices[c.prompt_id] for c in batch]
        )
        for candidate, row, waveform in zip(batch, asked, waveforms, strict=True):
            sampled.append(_candidate_row(candidate, row, _saved(waveform, folder)))
    cut = sum(candidate.truncated for candidate in candidates)
    return Rows(sampled, f"{len(sampled)} candidates for {len(prompts)} prompts, {cut} truncated")


def voice_of(row: Utterance) -> Waveform | None:
    return read_recording(row.prompt_audio, row.where) if row.prompt_audio else None


def prompts_of(model: Model, rows: Mapping[str, Utterance]) -> dict[str, Prompt]:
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
