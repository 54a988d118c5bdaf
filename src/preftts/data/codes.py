"""A clip's codes are an array of [frames, codebooks]. A model writes them frame after frame."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

type Codes = NDArray[np.int64]

NO_CODE = -1  # fills the last frame of a candidate that stopped within it


def frames_of(stream: ArrayLike, codebooks: int = 1) -> Codes:
    codes = np.asarray(stream, np.int64).ravel()
    if missing := -len(codes) % codebooks:
        codes = np.append(codes, [NO_CODE] * missing)
    return codes.reshape(-1, codebooks)


def stream_of(codes: ArrayLike) -> list[int]:
    flat = np.asarray(codes, np.int64).ravel()
    stream: list[int] = flat[flat != NO_CODE].tolist()
    return stream


def whole_frames(codes: ArrayLike, codebooks: int, code_count: int) -> Codes:
    """What a codec can render: its own frames, up to any stop token."""
    stream = np.array(stream_of(codes), np.int64)
    end = int(np.flatnonzero(stream >= code_count).min(initial=len(stream)))
    return stream[: end - end % codebooks].reshape(-1, codebooks)
