"""Sample, score, pair, train and compare, on a reward of your own: python loop.py [MODEL]

MODEL is a name such as llasa:HKUSTAudio/Llasa-1B. Without one, a tiny untrained model babbles
through the codec Mimi, which needs no GPU. It learns to be brief, though not to speak.
"""

import sys

import torch

import preftts
from preftts.from_scratch.llama import LlamaSpeechLM
from preftts.from_scratch.shapes import LlamaShape
from preftts.models.registry import load_codec


@preftts.metric(better="lower", worst=60.0)
def seconds(clip):
    return len(clip.samples) / clip.rate


def untrained_model():
    codec = load_codec("mimi:kyutai/mimi", {"codebooks": 1}, "cpu")
    torch.manual_seed(0)
    lm = LlamaSpeechLM.untrained(LlamaShape(layers=1), [], codec.code_count, codec.code_vectors)
    lm.depth.end.bias.data += 6  # or among 2,048 codes it would hardly ever draw the end
    return preftts.Model(lm, codec)


model = preftts.load_model(sys.argv[1]) if sys.argv[1:] else untrained_model()
learning_rate = 1e-6 if sys.argv[1:] else 1e-3
prompts = [{"text": f"Your order number {number} is ready."} for number in range(40)]
training, held_out = prompts[:16], prompts[16:]
before = preftts.sample(model, held_out, "audio")

candidates = preftts.score(preftts.sample(model, training, "audio", candidates=4), [seconds])
# Babble has faults, so none count here. For a real model, keep them and add "cer" to both calls,
# or training will find that dropping words is brief too.
sets = preftts.pairs(candidates, strategy="combined", metrics=[seconds], faults=[])
print(sets.summary)
preftts.train(
    model, candidates, sets, schedule={"epochs": 4, "learning_rate": learning_rate, "batch_size": 8}
)

after = preftts.sample(model, held_out, "audio")
print(preftts.compare({"before": before, "after": after}, metrics=[seconds]))
