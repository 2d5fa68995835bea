"""Work on a long column piece by piece, which stays in the cache and uses the cores that Arrow may use."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

Result = TypeVar("Result")
FEWEST_FOR_THREADS = 8
CODES_IN_BLOCK = 1 << 17


def for_each(work: Callable[[Any], Result], pieces: Sequence[Any]) -> list[Result]:
    if len(pieces) < FEWEST_FOR_THREADS:
        return list(map(work, pieces))
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(work, pieces))


def assemble(convert: Callable[[int], np.ndarray], chunks: Sequence[Any], dtype: type) -> np.ndarray:
    """One array from what `convert` makes of each chunk's position."""
    bounds = np.cumsum([0, *map(len, chunks)])
    result: np.ndarray = np.empty(bounds[-1], dtype)

    def fill(index: int) -> None:
        result[bounds[index] : bounds[index + 1]] = convert(index)

    for_each(fill, range(len(chunks)))
    return result


def look_up(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """`values[codes]`, without the copy of all codes in 64 bits that NumPy would make first."""
    blocks = np.array_split(codes, len(codes) // CODES_IN_BLOCK + 1)
    return assemble(lambda index: values.take(blocks[index]), blocks, values.dtype.type)
