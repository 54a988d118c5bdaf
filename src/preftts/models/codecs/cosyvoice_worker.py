"""Runs under the interpreter of a CosyVoice checkout, so it imports nothing of preftts.

Each request is a line `[operation, arguments]`; each reply a line `{"result"}` or `{"error"}`.
Audio comes as a FLAC file and returns as float32 samples, both in base64.
"""

import base64
import json
import os
import sys
import tempfile
import traceback
from functools import lru_cache
from pathlib import Path
from typing import Any

MAX_SILENT_RUN = 5  # CosyVoice3 shortens silences before it renders them
VOICE_FIELDS = ("flow_prompt_speech_token", "prompt_speech_feat", "flow_embedding")


class Upstream:
    def load(self, checkout: str, folder: str) -> dict[str, int]:
        sys.path[:0] = [checkout, str(Path(checkout) / "third_party" / "Matcha-TTS")]
        import torch
        from cosyvoice.cli.cosyvoice import AutoModel

        self.torch: Any = torch
        self.system = AutoModel(model_dir=folder)
        self._analysed = lru_cache(maxsize=1)(self._analyse)  # a prompt's candidates come together
        return {"rate": self.system.sample_rate, "codes": self.system.model.llm.speech_token_size}

    def _analyse(self, flac: str) -> Any:
        with tempfile.NamedTemporaryFile(suffix=".flac") as file:
            Path(file.name).write_bytes(base64.b64decode(flac))
            return self.system.frontend.frontend_zero_shot(
                ".", ".", file.name, self.system.sample_rate, ""
            )

    def _row(self, tokens: list[int]) -> Any:
        return self.torch.tensor([tokens], dtype=self.torch.int32, device=self.system.model.device)

    def encode(self, flac: str) -> Any:
        return self._analysed(flac)["flow_prompt_speech_token"][0].tolist()

    def decode(self, codes: list[int], voice: str, seed: int) -> str:
        kept, run = [], 0
        for code in codes:
            run = run + 1 if code in getattr(self.system.model, "silent_tokens", ()) else 0
            if run <= MAX_SILENT_RUN:
                kept.append(code)
        timbre = {name: self._analysed(voice)[name] for name in VOICE_FIELDS}
        self.torch.manual_seed(seed)  # the vocoder draws noise
        (output,) = self.system.model.tts(source_speech_token=self._row(kept), **timbre)
        return base64.b64encode(output["tts_speech"].float().numpy().tobytes()).decode()

    def logprobs(
        self, prompt_text: str, text: str, prompt_codes: list[int], codes: list[int]
    ) -> Any:
        """What upstream's own decoding loop sees at each step, when it is made to draw `codes`."""
        llm, seen = self.system.model.llm, []

        def forced(scores: Any, decoded: list[int], *_: object) -> int:
            seen.append(scores.tolist())
            return codes[len(decoded)] if len(decoded) < len(codes) else int(llm.eos_token)

        encode = self.system.frontend.tokenizer.encode
        rows = {"text": encode(text), "prompt_text": encode(prompt_text)}
        rows["prompt_speech_token"] = prompt_codes
        inputs = {name: self._row(tokens) for name, tokens in rows.items()}
        inputs |= {f"{name}_len": self._row([len(tokens)])[0] for name, tokens in rows.items()}
        llm.sampling = forced
        list(llm.inference(**inputs, embedding=None, min_token_text_ratio=0))
        return seen


def serve() -> None:
    # Upstream prints freely, so replies get a descriptor of their own.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    sys.path.remove(str(Path(__file__).resolve().parent))  # our modules must hide none of theirs
    upstream = Upstream()
    for line in sys.stdin:
        operation, arguments = json.loads(line)
        try:
            reply = {"result": getattr(upstream, operation)(**arguments)}
        except Exception:
            reply = {"error": traceback.format_exc(limit=-3)}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    serve()
