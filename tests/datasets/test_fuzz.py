import gzip
import os
import random

import numpy as np
import pandas as pd

from sktime_bel.datasets import DataError, align, read

PIECES = [
    *(bytes([c]) for c in b'\n\t ,;"#-.09*[]{}:e/\0\xff'),
    b"1e999",
    b"nan",
    b"9" * 20,
    b"null",
]


def mutate(data, rng):
    at, lines = rng.randrange(len(data) + 1), data.split(b"\n")
    row = rng.randrange(len(lines))
    return rng.choice(
        [
            data[:at],
            data[at:],
            data[:at] + data[at + rng.randint(1, 9) :],
            data[:at] + rng.choice(PIECES) + data[at:],
            data[:at] + rng.choice(PIECES) + data[at + 1 :],
            data.replace(data[at : at + 1] or b" ", rng.choice(PIECES)),
            b"\n".join(lines[:row] + lines[row + 1 :]),
            b"\n".join([*lines, lines[row]]),
            b"\n".join(rng.sample(lines, len(lines))),
        ]
    )


def test_a_mutated_file_gives_a_regular_frame_or_our_error(samples, save):
    """Set SKTIME_BEL_FUZZ_ROUNDS for a longer run."""
    rng, outcomes = random.Random(0), set()
    files = [text if isinstance(text, bytes) else text.encode() for text in samples.values()]
    for original in [*files, gzip.compress(files[0], mtime=0)]:
        for _ in range(int(os.environ.get("SKTIME_BEL_FUZZ_ROUNDS", 15))):
            content = mutate(original, rng)
            content = mutate(content, rng) if rng.random() < 0.3 else content
            try:
                data = read(save(content), columns=rng.choice([None, "kp,dst"]))
            except DataError as error:
                outcomes.add(("refused", str(error).count("\n")))
                continue
            outcomes.add(("read", 0))
            assert isinstance(data.index, pd.RangeIndex) or data.index.freq is not None, content
            assert not np.isinf(data).any(axis=None), content
            assert "kp" not in data or data["kp"].dropna().between(0, 9).all(), content
            target = data.count().idxmax()
            assert align(data, target)[0].count() > 0, content
    assert outcomes == {("read", 0), ("refused", 0)}
