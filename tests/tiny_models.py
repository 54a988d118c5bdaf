"""Random-weight models of the real architectures, in the folders that their makers release."""

import json
import sys
from pathlib import Path

import torch
import transformers
from tokenizers import Tokenizer, decoders, pre_tokenizers, processors
from tokenizers.models import BPE

from preftts.models.lm.cosyvoice_tokens import COSYVOICE2

SHAPE = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "initializer_range": 0.2,
}
BYTES = {byte: number for number, byte in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}
CODES = 64
STAND_IN = {"python": sys.executable, "checkout": str(Path(__file__).with_name("stand_in"))}
CHAT_TEMPLATE = (
    "{{ bos_token }}Today: {{ date_string | default(strftime_now('%c')) }}\n"
    "{% for turn in messages %}{{ turn.role }}: {{ turn.content }}<|eot_id|>{% endfor %}"
)


def causal_lm(folder, code_token="<|s_{}|>"):
    """Llasa's and NeuTTS's layout: markers and codes are tokens added to a text model."""
    torch.manual_seed(0)
    core = Tokenizer(BPE(BYTES, []))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    core.add_special_tokens(["<|begin_of_text|>", "<|eot_id|>"])
    core.post_processor = processors.TemplateProcessing(
        "<|begin_of_text|> $A", special_tokens=[("<|begin_of_text|>", len(BYTES))]
    )
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, bos_token="<|begin_of_text|>", chat_template=CHAT_TEMPLATE
    )
    sections = ("TEXT_UNDERSTANDING", "TEXT_PROMPT", "SPEECH_GENERATION")
    tokenizer.add_tokens([f"<|{name}_{end}|>" for name in sections for end in ("START", "END")])
    tokenizer.add_tokens([code_token.format(code) for code in range(CODES)])
    tokenizer.save_pretrained(folder)
    config = transformers.LlamaConfig(vocab_size=len(tokenizer), tie_word_embeddings=True, **SHAPE)
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
    return folder


def neural_codec(folder, name="Xcodec2"):
    torch.manual_seed(0)
    semantic = {"model_type": "wav2vec2-bert", "output_hidden_size": 32, **SHAPE}
    config = getattr(transformers, f"{name}Config")(
        **SHAPE | {"num_hidden_layers": 1, "num_attention_heads": 2, "head_dim": 16},
        semantic_model_config=semantic,
        encoder_hidden_size=2,
        quantization_dim=64,
        quantization_levels=[4, 4, 4],
    )
    getattr(transformers, f"{name}Model")(config).save_pretrained(folder)
    getattr(transformers, f"{name}FeatureExtractor")().save_pretrained(folder)
    return folder


def qwen_folder(folder, text_tokens=None, spare_rows=20):
    """`CosyVoice-BlankEN`. Its tokenizer has three special tokens after those for text."""
    torch.manual_seed(0)
    folder.mkdir(parents=True)
    vocabulary = BYTES | {f"filler{n}": n for n in range(len(BYTES), text_tokens or 0)}
    (folder / "vocab.json").write_text(json.dumps(vocabulary))
    (folder / "merges.txt").write_text("#version: 0.2\n")
    added = {
        len(vocabulary) + number: {"content": token, "special": True, "normalized": False}
        for number, token in enumerate(("<|endoftext|>", "<|im_start|>", "<|im_end|>"))
    }
    settings = {"tokenizer_class": "Qwen2Tokenizer", "added_tokens_decoder": added}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    size = len(vocabulary) + len(added) + spare_rows
    config = transformers.Qwen2Config(vocab_size=size, tie_word_embeddings=True, **SHAPE)
    (qwen := transformers.Qwen2ForCausalLM(config)).save_pretrained(folder)
    # The released file is transformers 4's.
    saved = json.loads((folder / "config.json").read_text())
    del saved["rope_parameters"]
    (folder / "config.json").write_text(json.dumps(saved | {"rope_theta": 1e6}))
    return qwen


def cosyvoice(folder, version=2):
    qwen = qwen_folder(folder / "CosyVoice-BlankEN", spare_rows=18 if version == 2 else 290)
    rows, width = {2: 6564, 3: 6761}[version], SHAPE["hidden_size"]
    state = {f"llm.model.{name}": tensor for name, tensor in qwen.state_dict().items()}
    state["speech_embedding.weight"] = torch.randn(rows, width)
    state["llm_decoder.weight"] = 0.3 * torch.randn(rows, width)
    if version == 2:
        state |= {
            "llm_embedding.weight": torch.randn(2, width),
            "llm_decoder.bias": torch.randn(rows),
        }
        state["llm_decoder.bias"][6561] = 9  # so that it stops
    torch.save(state, folder / "llm.pt")
    for name in ("flow.pt", f"cosyvoice{version}.yaml"):
        (folder / name).write_text("not read by the stand-in")
    (folder / "stand_in_tokens.json").write_text(json.dumps(COSYVOICE2))
    return folder
