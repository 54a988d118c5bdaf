"""A clip's codes are an array of [frames, codebooks]. A model writes them frame after frame."""

from typing import TYPE_CHECKING

import numpy as np

from preftts.common.errors import InputError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

type Codes = NDArray[np.int64]

NO_CODE = -1  # fills the last frame of a candidate that stopped within it


def frames_of(stream: ArrayLike, codebooks: int = 1) -> Codes:
    codes = np.asarray(stream, np.int64).ravel()
    if missing := -len(codes) % codebooks:
        codes = np.append(codes, [NO_CODE] * missing)
    return codes.reshape(-1, codebooks)


def checked_codes(given: object, codebooks: int, code_count: int) -> Codes:
    """Codes as a user's row holds them: a list of frames, or the frames end to end."""
    try:
        codes = np.array(given).astype(np.int64, casting="same_value")
    except (TypeError, ValueError) as error:
        raise InputError("codes must hold whole numbers, as `sample` gives") from error
    if codes.ndim != 1 and codes.shape[1:] != (codebooks,):
        raise InputError(f"codes must be a list of frames, each of {codebooks}")
    if ((codes < NO_CODE) | (codes >= code_count)).any():
        raise InputError(f"codes must be from 0 to {code_count - 1}")
    return frames_of(codes, codebooks)


def stream_of(codes: ArrayLike) -> list[int]:
    flat = np.asarray(codes, np.int64).ravel()
    stream: list[int] = flat[flat != NO_CODE].tolist()
    return stream


def whole_frames(codes: ArrayLike, codebooks: int, code_count: int) -> Codes:
    """What a codec can render: its own frames, up to any stop token."""
    stream = np.array(stream_of(codes), np.int64)
    end = int(np.flatnonzero(stream >= code_count).min(initial=len(stream)))
    return stream[: end - end % codebooks].reshape(-1, codebooks)
