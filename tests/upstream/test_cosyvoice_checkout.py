"""Against a real CosyVoice checkout, with random weights. See docs/architecture.md."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
import tiny_models
import tiny_scorers
import torch
from builders import vowels
from toy import Experiment

from preftts.data.records import Candidate, Prompt, Voice
from preftts.models.lm.teacher_forcing import Example, target_logits
from preftts.models.registry import CODECS, MODELS

WORKER = {key: os.environ[f"COSYVOICE_{key.upper()}"] for key in ("python", "checkout")}
QWEN_TEXT_TOKENS = 151_643  # CosyVoice3 looks for <|endofprompt|> by its id
# The two ONNX models have the released inputs and outputs, and nothing else of theirs.
SPEECH_TOKENIZER = """
tokenize (float[1, 128, T] mel, int32[1] length) => (int64[1, N] codes) {
    pooled = AveragePool <kernel_shape = [4], strides = [4]> (mel)
    codes = ArgMax <axis = 1, keepdims = 0> (pooled)
}"""
SPEAKER_ENCODER = """
embed (float[1, T, 80] fbank) => (float[1, 192] vector) <int64[4] pads = {0, 0, 0, 112}> {
    peaks = ReduceMax <axes = [1], keepdims = 0> (fbank)
    vector = Pad (peaks, pads)
}"""
PROMPTS = [
    Prompt(
        "zero-shot", "你好[laughter] <strong>so</strong> [j][ǐ]", voice=Voice("Yes.", [5, 0, 9])
    ),
    Prompt("cross-lingual", "Hi [mn] [ZH]"),
    Prompt("instruct", "Sadly.<|endofprompt|>Hi"),
]


def random_folder(folder, version):
    qwen = folder / "CosyVoice-BlankEN"
    tiny_models.qwen_folder(qwen, QWEN_TEXT_TOKENS, spare_rows=290)
    script = Path(__file__).with_name("random_folder.py")
    subprocess.run([WORKER["python"], script, WORKER["checkout"], folder, str(version)], check=True)
    graphs = {f"speech_tokenizer_v{version}": SPEECH_TOKENIZER, "campplus": SPEAKER_ENCODER}
    for name, graph in graphs.items():
        model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["" : 13]>' + graph)
        onnx.save(model, folder / f"{name}.onnx")
    return folder


@pytest.fixture(scope="module", params=[2, 3])
def released(request, tmp_path_factory):
    folder = random_folder(tmp_path_factory.mktemp("released") / "model", request.param)
    return f"cosyvoice{request.param}", folder, CODECS.create(f"cosyvoice:{folder}", WORKER, "cpu")


@torch.inference_mode()
def gap(model, codec, prompt):
    codes = [3, 6560, 0, 77]
    ours = target_logits(model, [Example.of(model, prompt, Candidate("c", "p", codes))])
    return (ours.log_softmax(1) - codec.upstream_logprobs(model, prompt, codes)).abs().max().item()


@pytest.mark.parametrize("prompt", PROMPTS, ids=lambda prompt: prompt.id)
def test_our_logits_are_upstreams(released, prompt):
    kind, folder, codec = released
    assert gap(MODELS.create(f"{kind}:{folder}", {}, "cpu"), codec, prompt) < 1e-4


def test_audio_goes_both_ways_and_repeats_exactly(released):
    *_, codec = released
    voice = vowels("aiueo")
    (codes,) = codec.encode(voice)
    assert len(codes) == 25
    for count in (0, 1, 3, 25):
        audio = codec.decode(codes[:count], voice)
        assert (audio.rate, len(audio.samples)) == (24_000, 960 * count)
    assert np.array_equal(audio.samples, codec.decode(codes, voice).samples)


@pytest.mark.parametrize("new_tags", [1, 300])  # the second outgrows the embedding's spare rows
def test_upstream_loads_an_export_with_its_changes_and_new_tags(released, tmp_path, new_tags):
    kind, folder, original = released
    model = MODELS.create(f"{kind}:{folder}", {}, "cpu")
    model.learn_names([Prompt("p", "".join(f"[tag{n}]" for n in range(new_tags)))])
    for parameter in model.module.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    model.export(tmp_path / "out", str(folder))
    prompt = Prompt("p", "so [tag0] [laughter]")
    assert gap(model, CODECS.create(f"cosyvoice:{tmp_path / 'out'}", WORKER, "cpu"), prompt) < 1e-4
    assert gap(model, original, prompt) > 0.1


def test_the_workflow_builds_nv_table3(tmp_path):
    experiment = Experiment.create(tmp_path).use("toy_cosyvoice_params.yaml")
    experiment.set("compute.worker", WORKER)
    for key in ("candidates.max_tokens", "evaluation.sampling.max_tokens"):
        experiment.set(key, 40)
    state = torch.load(weights := random_folder(tmp_path / "cosyvoice", 2) / "llm.pt")
    state["llm_decoder.bias"][6561] = 7  # so that it stops
    torch.save(state, weights)
    tiny_scorers.build("nv_asr", tmp_path / "nv_asr")
    experiment.run("snakemake --cores 2 nv_table3")
    assert len(json.loads(experiment.table("nv_table3"))) == 5
