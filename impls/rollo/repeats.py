"""How often the submission's sampler can repeat a step, short of a negligible chance."""

from ctlab.impls.c_text import defines
from ctlab.impls.rollo.params import Params

NEGLIGIBLE_BITS = 128


def tables(params: Params) -> dict[str, str]:
    """Header stem to body."""
    limits = defines(HIDDEN_SUPPORTS=most_supports(params), HIDDEN_BATCHES=most_batches(params))
    return {"repeats": limits}


def most_supports(params: Params) -> int:
    """An attempt at t elements is dependent with probability below 2^(t-m)."""
    return -(-NEGLIGIBLE_BITS // (params.m - max(params.d, params.r)))


def most_batches(params: Params) -> int:
    return max(_batches(params, rank) for rank in (params.d, params.r))


def _batches(params: Params, rank: int) -> int:
    slots = params.vectors_per_planting * params.n
    in_range = 256 // params.n * params.n / 256
    accepts = [in_range * (1 - planted / slots) for planted in range(rank)]
    unfinished = [1.0] + [0.0] * (rank - 1)  # the chance of each number of planted slots
    candidates = 0
    while sum(unfinished) > 2**-NEGLIGIBLE_BITS:
        advanced = [chance * accept for chance, accept in zip(unfinished, accepts, strict=True)]
        unfinished = [
            chance - advanced[i] + (advanced[i - 1] if i else 0)
            for i, chance in enumerate(unfinished)
        ]
        candidates += 1
    return -(-candidates // (2 * rank))
