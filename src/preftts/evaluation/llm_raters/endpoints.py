"""Gemini and OpenAI-compatible endpoints, through their own SDKs."""

import base64
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from preftts.common.errors import InputError
from preftts.common.registry import missing_library

# By provider: its address, and the variable that holds the key for that address alone.
PROVIDERS = {
    "gemini": ("https://generativelanguage.googleapis.com/", "GEMINI_API_KEY"),
    "openai": ("https://api.openai.com/v1", "OPENAI_API_KEY"),
}
ANY_KEY = "PREFTTS_RATER_KEY"
TEMPERATURE = 0.2
ATTEMPTS = 3  # at a request that times out or meets a busy server
TIMEOUT_SECONDS = 300

Parts = Sequence[str | bytes]  # text, or a WAV file
Ask = Callable[[str, Parts], str]  # from the instructions and the parts to the reply


@dataclass(frozen=True)
class Endpoint:
    name: str  # PROVIDER:MODEL
    base_url: str | None = None

    def __post_init__(self) -> None:
        provider, _, model = self.name.partition(":")
        if provider not in PROVIDERS or not model:
            raise InputError(f"the rater must be gemini:MODEL or openai:MODEL, not {self.name!r}")
        url = urlsplit(self.url)
        if (
            url.scheme not in ("http", "https")
            or not url.hostname
            or url.query
            or "@" in url.netloc
        ):
            raise InputError(f"--base-url must be a plain http(s) address; a key goes in {ANY_KEY}")

    @property
    def url(self) -> str:
        return self.base_url or PROVIDERS[self.name.partition(":")[0]][0]

    def connect(self) -> Ask:
        provider, _, model = self.name.partition(":")
        usual = PROVIDERS[provider][1]
        key = (
            os.environ.get(ANY_KEY) or ("" if self.base_url else os.environ.get(usual, ""))
        ).strip()
        if not key and not self.base_url:
            raise InputError(f"set {usual} to your key")
        try:
            ask = (_gemini if provider == "gemini" else _openai)(model, self.url, key or "none")
        except ModuleNotFoundError as error:
            raise missing_library(f"the rater {self.name}", error) from error

        def guarded(instructions: str, parts: Parts) -> str:
            try:
                return ask(instructions, parts)
            except Exception as error:  # a server may quote the key in any of them
                cause = repr(error).replace(key, "[key]") if key else repr(error)
                raise InputError(f"{self.url} gave no answer: {cause[:500]}") from None

        return guarded


def _gemini(model: str, url: str, key: str) -> Ask:
    from google.genai import Client, types

    options = types.HttpOptions(
        base_url=url,
        timeout=1000 * TIMEOUT_SECONDS,
        retry_options=types.HttpRetryOptions(attempts=ATTEMPTS),
    )
    client = Client(vertexai=False, api_key=key, http_options=options)

    def part(content: str | bytes) -> types.Part:
        if isinstance(content, str):
            return types.Part.from_text(text=content)
        return types.Part.from_bytes(data=content, mime_type="audio/wav")

    def ask(instructions: str, parts: Parts) -> str:
        config = types.GenerateContentConfig(
            system_instruction=instructions,
            temperature=TEMPERATURE,
            response_mime_type="application/json",
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
        )
        contents = types.UserContent(parts=list(map(part, parts)))
        return (
            client.models.generate_content(model=model, contents=contents, config=config).text or ""
        )

    return ask


def _openai(model: str, url: str, key: str) -> Ask:
    from openai import OpenAI
    from openai.types.chat import ChatCompletionContentPartParam

    client = OpenAI(api_key=key, base_url=url, max_retries=ATTEMPTS - 1, timeout=TIMEOUT_SECONDS)

    def part(content: str | bytes) -> ChatCompletionContentPartParam:
        if isinstance(content, str):
            return {"type": "text", "text": content}
        data = base64.b64encode(content).decode()
        return {"type": "input_audio", "input_audio": {"data": data, "format": "wav"}}

    def ask(instructions: str, parts: Parts) -> str:
        reply = client.chat.completions.create(
            model=model,
            temperature=TEMPERATURE,
            messages=[
                {"role": "system", "content": instructions},
                {"role": "user", "content": list(map(part, parts))},
            ],
        )
        return "".join(choice.message.content or "" for choice in reply.choices[:1])

    return ask
