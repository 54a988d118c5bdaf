"""Tags as tokens of a released model's tokenizer."""

from collections.abc import Iterable, Sequence

from tokenizers import AddedToken
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from preftts.data.records import Prompt
from preftts.text.tags import plain_tags


def is_one_token(tokenizer: PreTrainedTokenizerBase, spelling: str) -> bool:
    return len(tokenizer.encode(spelling, add_special_tokens=False)) == 1


def tags_of(prompts: Sequence[Prompt]) -> list[str]:
    return sorted({tag for prompt in prompts for tag in plain_tags(prompt.text)})


def add_tokens(
    tokenizer: PreTrainedTokenizerBase, model: PreTrainedModel, spellings: Iterable[str]
) -> bool:
    """Spare rows of the embedding are used first. A new token starts as the mean of the old."""
    known = len(tokenizer)
    tokenizer.add_tokens([AddedToken(spelling, normalized=False) for spelling in spellings])
    if len(tokenizer) > model.config.vocab_size:
        model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    table = model.get_input_embeddings().get_parameter("weight").data
    table[known : len(tokenizer)] = table[:known].mean(0)
    return len(tokenizer) > known
