"""Independent random streams, named by what they are for."""

import hashlib
import json

import numpy as np


def stream(seed: int, split: str, part: int) -> np.random.Generator:
    """The generator for one shard or scene. No two sets of arguments share their draws."""
    key = hashlib.sha256(json.dumps([seed, split, part]).encode()).digest()
    return np.random.Generator(np.random.SFC64(int.from_bytes(key)))
