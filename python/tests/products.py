"""The matrix products that are compared with Triton's. Their inputs are the same with every version of NumPy."""

import hashlib
from typing import NamedTuple

import numpy as np
import pytest

# The bits of the exponent and of the fraction.
FIELDS = {"float16": (5, 10), "bfloat16": (8, 7), "float32": (8, 23), "float8_e4m3fn": (4, 3), "float8_e5m2": (5, 2)}


class Product(NamedTuple):
    dtype: str
    rows: int
    depth: int
    columns: int
    accumulator: str = "float32"
    instruction: str = "wgmma"
    promote_every: int | None = None

    def __str__(self):
        return " ".join(map(str, self))

    def matrices(self):
        pytest.importorskip("ml_dtypes")
        random = np.random.RandomState(self.depth)
        shapes = [(self.rows, self.depth), (self.depth, self.columns), (self.rows, self.columns)]
        return [matrix(random, *pair) for pair in zip([self.dtype, self.dtype, self.accumulator], shapes, strict=True)]


def matrix(random, dtype, shape):
    """Values of both signs, from 2^-7 to 4. In e4m3 the least of them are subnormal."""
    exponent_bits, fraction_bits = FIELDS[dtype]
    exponent = 2 ** (exponent_bits - 1) - 1 + random.randint(-7, 2, shape)
    bits = random.randint(2, size=shape) << exponent_bits | exponent
    bits = bits << fraction_bits | random.randint(2**fraction_bits, size=shape)
    return bits.astype(f"u{np.dtype(dtype).itemsize}").view(dtype)


def digest(result):
    return hashlib.sha256(result.tobytes()).hexdigest()[:32]


PRODUCTS = [
    Product("float16", 256, 256, 256),
    Product("float8_e4m3fn", 256, 256, 256),
    Product("float16", 64, 80, 128),
    Product("float16", 64, 128, 64, accumulator="float16"),
    Product("float16", 32, 96, 32, instruction="mma"),
    Product("bfloat16", 64, 128, 64),
    Product("float32", 64, 72, 64),
    Product("float8_e5m2", 64, 160, 64),
    Product("float8_e4m3fn", 64, 256, 64, promote_every=32),
    Product("float8_e4m3fn", 64, 256, 64, promote_every=128),
]
