"""Covers the bits of a polynomial with the tiles of `ct/gf2x/frobenius_tiles.c`."""

import numpy as np

SIDE = 57


def cover(p: int, spacing: int) -> list[int]:
    """Corners t such that the sets {t + r·spacing + c: r, c < SIDE} hold every number modulo p.

    Take some bands of SIDE rows, row r starting at r·spacing. Each band needs enough tiles, side by
    side, to reach from each of its rows to the next start. The best count of bands wins."""

    def widths(bands: int) -> list[int]:
        starts = np.arange(bands * SIDE) * spacing % p
        order = starts.argsort(kind="stable")
        gaps = np.empty_like(starts)
        gaps[order] = np.diff(starts[order], append=p)
        return [-(-int(gap) // SIDE) for gap in gaps.reshape(bands, SIDE).max(axis=1)]

    best = min(map(widths, range(1, 2 * p // SIDE**2 + 3)), key=sum)
    return [
        (band * spacing + column) * SIDE % p
        for band, width in enumerate(best)
        for column in range(width)
    ]
