"""The submission's published answers, and seeds that reach its rare paths."""

import tomllib
from collections.abc import Mapping
from pathlib import Path

from ctlab.impls.model import KemAnswers

ANSWERS: Mapping[str, KemAnswers] = {
    name: KemAnswers(
        rsp_name=name,
        rsp_sha256=table["rsp_sha256"],
        checksum_small=table["checksum_small"],
        checksum_big=table["checksum_big"],
        rare_seeds={case: bytes.fromhex(seed) for case, seed in table["rare_seeds"].items()},
    )
    for name, table in tomllib.loads(Path(__file__).with_suffix(".toml").read_text()).items()
}
