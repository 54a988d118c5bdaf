"""The demo's model and prompts, as the benchmarks use them."""

from functools import cache
from pathlib import Path

from preftts.data.records import Prompt
from preftts.from_scratch.corpus.sentences import sentences
from preftts.from_scratch.llama import LlamaSpeechLM
from preftts.pipeline.backends import checkpoint_folder
from preftts.pipeline.execution.on_demand import ensure_built
from preftts.pipeline.graph.experiment import FIRST_STUDY, Experiment
from preftts.pipeline.stage import Node


@cache
def demo() -> Experiment:
    return Experiment.here()


def built(node: Node) -> Path:
    """An artifact of the demo, which is made first if need be."""
    ensure_built(demo(), [node], f"Building {node.stage} {node.label}.")
    return demo().verified(node)


def demo_model() -> LlamaSpeechLM:
    sft = demo().graph(FIRST_STUDY).start
    return LlamaSpeechLM.load(checkpoint_folder(built(sft.node), sft.unit, sft.count))


def demo_prompts(model: LlamaSpeechLM, count: int) -> list[Prompt]:
    speakers = model.module.config.speakers
    texts = sentences("dev", count)
    return [Prompt(str(n), text, speakers[n % len(speakers)]) for n, text in enumerate(texts)]
