"""A stage that reads one shard's stored measurements as the clips that metrics take."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypedDict

import numpy as np

from preftts.data.records import Prompt
from preftts.pipeline.stage import (
    CodesNode,
    ContoursNode,
    EmbeddingsNode,
    PromptsNode,
    Stage,
    TranscriptsNode,
)
from preftts.pipeline.store import formats
from preftts.scoring.clip import Clip, Embedding, Measurement
from preftts.text.error_rates import Counting
from preftts.text.tokens import with_tags_of

if TYPE_CHECKING:
    from preftts.scoring.pitch.contours import Contour


@dataclass(frozen=True, eq=False, kw_only=True)
class Measured[Holds](Stage[Holds]):
    """What no metric needs is None."""

    prompts: PromptsNode
    candidates: Sequence[CodesNode]  # recordings have none
    transcripts: TranscriptsNode | None = None
    tagged: TranscriptsNode | None = None  # another recogniser's, for the tags alone
    embeddings: EmbeddingsNode | None = None
    voices: EmbeddingsNode | None = None
    contours: ContoursNode | None = None
    references: ContoursNode | None = None

    def clips(self, ids: Sequence[tuple[str, str]], counting: Counting) -> Iterator[Clip]:
        """`ids` holds each clip's own and its prompt's."""
        prompts = formats.read_prompts([self.prompts])
        failures = {c.id: c.failure for c in formats.read_candidates(self.candidates)}
        heard = self._heard(counting)
        embeddings, voices = _embeddings(self.embeddings), _embeddings(self.voices)
        contours, references = _contours(self.contours), _contours(self.references)
        stored: dict[Measurement, object] = {
            "transcript": self.transcripts,
            "embedding": self.embeddings,
            "contour": self.contours,
        }
        for clip, prompt in ids:
            yield Clip(
                prompts[prompt],
                _row(clip, prompts[prompt]),
                counting,
                [name for name, node in stored.items() if node],
                failure=failures.get(clip),
                heard=heard.get(clip, ""),
                embedding=embeddings.get(clip),
                voice_embedding=voices.get(prompt),
                contour=contours.get(clip),
                reference_contour=references.get(prompt),
            )

    def _heard(self, counting: Counting) -> dict[str, str]:
        heard, tagged = (
            {row["id"]: row["transcript"] for row in formats.read_rows([node], "transcripts")}
            for node in (self.transcripts, self.tagged)
        )
        for clip, text in tagged.items():
            sides = (counting.tags.spoken(side, "recogniser") for side in (text, heard[clip]))
            heard[clip] = with_tags_of(*sides)
        return heard


class MeasuredFields(TypedDict, total=False):
    transcripts: TranscriptsNode
    tagged: TranscriptsNode
    embeddings: EmbeddingsNode
    voices: EmbeddingsNode
    contours: ContoursNode
    references: ContoursNode


def _row(clip: str, prompt: Prompt) -> dict[str, object]:
    return {**prompt.row, "id": clip, "prompt_id": prompt.id}


def _embeddings(node: EmbeddingsNode | None) -> dict[str, Embedding]:
    return {
        row["id"]: np.frombuffer(row["embedding"], np.float32) if row["embedding"] else None
        for row in formats.read_rows([node], "embeddings")
    }


def _contours(node: ContoursNode | None) -> dict[str, Contour]:
    from preftts.scoring.pitch.contours import Contour

    contours = {}
    for row in formats.read_rows([node], "contours"):
        f0, cepstra = (np.frombuffer(row[name], np.float32) for name in ("f0", "cepstra"))
        contours[row["id"]] = Contour(f0, cepstra.reshape(len(f0), -1))
    return contours
