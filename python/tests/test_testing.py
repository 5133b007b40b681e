"""`halfway.testing`"""

import numpy as np
import pytest
from halfway.testing import assert_correctly_rounded, assert_max_ulp

DIVIDE = {"signature": "f32(f32 a, f32 b)", "ranges": {"a": (1, 2), "b": (1, 2)}, "candidates": 20_000}


def by_reciprocal(a, b):
    return a * (np.float32(1) / b)


def test_a_small_domain_is_covered_whole():
    assert assert_correctly_rounded(np.sqrt, "sqrt(x)", signature="f16(f16 x)").answer == "none-exists"
    options = {"signature": "f32(f32 x)", "ranges": "x=1..1.1"}
    assert assert_correctly_rounded(np.sqrt, "sqrt(x)", **options).answer == "none-found"
    assert assert_correctly_rounded(np.sqrt, "sqrt(x)", exhaustive=True, **options).answer == "none-exists"


def test_a_bound_holds_or_fails_with_the_worst_input_explained():
    assert_max_ulp(by_reciprocal, "a / b", 1.5, **DIVIDE)
    with pytest.raises(AssertionError, match=r"(?s)more than 1.2 ulp.*The worst, at 1\.4\d* ulp: 0x3F.*midpoint"):
        assert_max_ulp(by_reciprocal, "a / b", max_ulp=1.2, **DIVIDE)
    with pytest.raises(AssertionError, match="`by_reciprocal` is not correctly rounded"):
        assert_correctly_rounded(by_reciprocal, "a / b", **DIVIDE)


def test_a_wrong_infinity_is_worse_than_any_finite_error():
    def root(x):
        return np.where(x == 9, np.float16("inf"), np.sqrt(x) * np.float16(2))

    with pytest.raises(AssertionError, match=r"(?s)infinite or NaN. The first: 0x4880\n.*x = 0x4880 \(9\)"):
        assert_max_ulp(root, "sqrt(x)", 1, signature="f16(f16 x)")


def test_source_gets_its_steps_explained_and_an_undefined_result_fails():
    with pytest.raises(AssertionError, match="rounded twice"):
        assert_correctly_rounded("fmaf_via_double", "a * b + c", candidates=5000)
    with pytest.raises(AssertionError, match="no defined result"):
        assert_correctly_rounded("int f(int x) { return 0 << x; }", "0", ranges="x=0..40")
