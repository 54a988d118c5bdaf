"""Random-weight scorers of the real architectures, in the layouts that their makers release."""

import json
import re

import torch
import transformers
from ruamel.yaml import YAML

from preftts.scoring.quality import utmos
from preftts.scoring.speaker import wavlm_large

ENCODER = {
    "hidden_size": 64,
    "num_attention_heads": 1,
    "num_hidden_layers": 2,
    "intermediate_size": 48,
    "conv_dim": [16] * 7,
}
SANM = {
    "attention_heads": 2,
    "linear_units": 32,
    "num_blocks": 1,
    "kernel_size": 11,
    "sanm_shfit": 0,
}
FRONTEND = {"frontend": "WavFrontend", "frontend_conf": {"n_mels": 80, "lfr_m": 7, "lfr_n": 6}}
ECAPA = """
pretrained_path: speechbrain/spkrec-ecapa-voxceleb
embedding_model: !new:speechbrain.lobes.models.ECAPA_TDNN.ECAPA_TDNN
  {input_size: 80, channels: [16, 16, 16, 16, 48], attention_channels: 8, lin_neurons: 192}
modules:
  compute_features: !new:speechbrain.lobes.features.Fbank {n_mels: 80}
  mean_var_norm: !new:speechbrain.processing.features.InputNormalization
    {norm_type: sentence, std_norm: false}
  embedding_model: !ref <embedding_model>
  classifier: !new:torch.nn.Identity
pretrainer: !new:speechbrain.utils.parameter_transfer.Pretrainer
  loadables:
    embedding_model: !ref <embedding_model>
  paths:
    embedding_model: !ref <pretrained_path>/embedding_model.ckpt
"""
# From transformers' names to fairseq's.
FAIRSEQ = {
    r"(conv_layers\.\d)\.conv": r"\1.0",
    r"(conv_layers\.\d)\.layer_norm": r"\1.NORM",
    r"(layers\.\d)\.layer_norm": r"\1.self_attn_layer_norm",
    r"feature_projection\.projection": "post_extract_proj",
    r"feature_projection\.": "",
    r"pos_conv_embed\.conv": "pos_conv.0",
    r"parametrizations\.weight\.original0": "weight_g",
    r"parametrizations\.weight\.original1": "weight_v",
    r"\.attention\.": ".self_attn.",
    r"feed_forward\.intermediate_dense": "fc1",
    r"feed_forward\.output_dense": "fc2",
    "gru_rel_pos_linear": "grep_linear",
    "gru_rel_pos_const": "grep_a",
    "rel_attn_embed": "relative_attention_bias",
}


def _funasr(folder, config, tokenizer_files):
    from preftts.scoring.asr.fun_asr import AutoModel

    YAML().dump(config, folder / "config.yaml")
    built = config | {"tokenizer_conf": config["tokenizer_conf"] | tokenizer_files}
    options = {"device": "cpu", "ncpu": 1, "disable_update": True, "log_level": "ERROR"}
    torch.save(AutoModel(**built, **options).model.state_dict(), folder / "model.pt")


def paraformer(folder):
    tokens = ["<blank>", "<s>", "</s>", *"你好今天很号", "<unk>"]
    (folder / "tokens.json").write_text(json.dumps(tokens))
    config = FRONTEND | {
        "model": "Paraformer",
        "model_conf": {"ctc_weight": 0.0, "predictor_bias": 1},
        "encoder": "SANMEncoder",
        "encoder_conf": SANM | {"output_size": 32, "input_layer": "pe"},
        "decoder": "ParaformerSANMDecoder",
        "decoder_conf": SANM | {"att_layer_num": 1},
        "predictor": "CifPredictorV2",
        "predictor_conf": {"idim": 32, "l_order": 1, "r_order": 1, "tail_threshold": 0.45},
        "tokenizer": "CharTokenizer",
        "tokenizer_conf": {"unk_symbol": "<unk>", "split_with_space": True},
    }
    _funasr(folder, config, {"token_list": tokens})


def sensevoice(folder):
    import sentencepiece

    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["你好今天很号"]),
        model_prefix=folder / "bpe",
        model_type="char",
        user_defined_symbols=["<|zh|>", "<|NEUTRAL|>", "<|Speech|>", "[Laughter]"],
        minloglevel=2,
    )
    config = FRONTEND | {
        "model": "SenseVoiceSmall",
        "model_conf": {},
        "encoder": "SenseVoiceEncoderSmall",
        "encoder_conf": SANM | {"output_size": 32, "tp_blocks": 1},
        "tokenizer": "SentencepiecesTokenizer",
        "tokenizer_conf": {"unk_symbol": "<unk>"},
    }
    _funasr(folder, config, {"bpemodel": str(folder / "bpe.model")})


def ecapa(folder):
    from hyperpyyaml import load_hyperpyyaml

    (folder / "hyperparams.yaml").write_text(ECAPA)
    torch.save(
        load_hyperpyyaml(ECAPA)["embedding_model"].state_dict(), folder / "embedding_model.ckpt"
    )


def xvector(folder):
    config = transformers.WavLMConfig(**ENCODER, tdnn_dim=[16] * 5, xvector_output_dim=16)
    transformers.WavLMForXVector(config).save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder)


def _in_fairseq_layout(model, prefix, norm):
    state = {}
    for name, tensor in model.state_dict().items():
        for pattern, replacement in FAIRSEQ.items():
            name = re.sub(pattern, replacement, name)
        state[prefix + name.replace("NORM", norm)] = tensor
    return state


def _filled(head):
    """Parameters that the head leaves empty, since it always loads them."""
    for parameter in head.parameters(recurse=False):
        torch.nn.init.normal_(parameter)
    return head.state_dict()


def wavlm(folder):
    config = transformers.WavLMConfig(
        **ENCODER, feat_extract_norm="layer", do_stable_layer_norm=True
    )
    state = _in_fairseq_layout(transformers.WavLMModel(config), "feature_extract.model.", "2.1")
    state |= _filled(wavlm_large._Head(3, 64)) | {
        "loss_calculator.projection.weight": torch.ones(2)
    }
    torch.save({"model": state}, folder / wavlm_large.FILE)


def utmos22(folder):
    model = transformers.Wav2Vec2Model(transformers.Wav2Vec2Config(**ENCODER))
    state = _in_fairseq_layout(model, "wav2vec2.", "2") | _filled(utmos._Head(64))
    torch.save(state, folder / utmos.FILE)


BUILDERS = {
    "paraformer": paraformer,
    "sensevoice": sensevoice,
    "nv_asr": sensevoice,
    "ecapa": ecapa,
    "xvector": xvector,
    "wavlm_large": wavlm,
    "utmos": utmos22,
}


def build(kind, folder):
    """The scorer's name, `KIND:FOLDER`."""
    torch.manual_seed(0)
    folder.mkdir(parents=True, exist_ok=True)
    BUILDERS[kind](folder)
    return f"{kind}:{folder}"
