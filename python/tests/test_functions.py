"""Python functions as devices."""

import subprocess
import sys
import threading

import halfway
import numpy as np
import pytest

HALF = {"signature": "f16(f16 x)", "spec": "sqrt(x)"}


def loose_root(x):
    return np.sqrt(x) * np.float16(1.001)


def test_the_cases_are_those_that_numpy_finds_itself():
    result = halfway.sweep(loose_root, **HALF)
    x = np.arange(2**16, dtype=np.uint16).view(np.float16)
    with np.errstate(all="ignore"):
        exact = np.sqrt(x.astype(float))
        got, want = loose_root(x), exact.astype(np.float16)
    wrong = (got != want) & ~np.isnan(want)
    cases = result.cases.to_numpy()
    assert cases.dtype == [("x", "f2"), ("got", "f2"), ("want", "f2"), ("ulp", "f8")]
    for name, column in {"x": x, "got": got, "want": want}.items():
        np.testing.assert_array_equal(cases[name], column[wrong])
    ulp = 2.0 ** (np.floor(np.log2(exact[wrong])) - 10)
    np.testing.assert_allclose(cases["ulp"], abs(got[wrong] - exact[wrong]) / ulp, rtol=1e-9)
    assert (result.disagreements, result.max_ulp) == (wrong.sum(), cases["ulp"].max())


def test_it_is_called_on_large_batches_in_its_dtypes_on_the_caller_s_thread():
    calls = []

    def scale(x, n):
        calls.append((x.dtype, n.dtype, len(x), threading.get_ident()))
        return np.ldexp(x, n)

    result = halfway.sweep(scale, signature="f16(f16 x, i8 n)", spec="ldexp(x, n)", ranges={"n": (-8, 8)})
    assert result.answer == "none-exists"
    assert set(calls) == {(np.dtype("f2"), np.dtype("i1"), 4096, threading.get_ident())}


def test_it_serves_as_the_device_of_a_kernel_and_as_the_reference():
    def mad(a, b, c):
        return a * b + c

    assert halfway.hunt("mad", on=mad, against="ieee", candidates=5000).answer == "none-found"
    assert halfway.hunt("mad", on="sm_90", against=mad, candidates=5000).answer == "found"
    assert halfway.sweep(loose_root, against_kernel=np.sqrt, signature="f16(f16)").answer == "found"
    assert halfway.sweep(np.sqrt, against=np.sqrt, signature="f16(f16)").answer == "none-exists"


def test_an_argument_that_is_an_array_has_a_row_for_each_input():
    def total(a):
        assert a.shape[1:] == (3,)
        return a[:, 0] - a[:, 2]

    options = {"signature": "f32(f32 a[3])", "candidates": 2000}
    assert halfway.hunt(total, spec="a[0] - a[2]", **options).answer == "none-found"
    cases = halfway.hunt(total, spec="a[0] - a[1]", ranges={"a": (1, 2)}, **options).cases
    np.testing.assert_array_equal(cases["got"], total(cases["a"]))


def test_one_that_overwrites_its_argument_does_no_harm():
    assert halfway.sweep(lambda x: np.sqrt(x, out=x), **HALF).answer == "none-exists"


def test_small_formats_come_in_their_dtypes_or_as_bits():
    ml_dtypes = pytest.importorskip("ml_dtypes")
    for name, dtype in {"bf16": ml_dtypes.bfloat16, "e5m2": ml_dtypes.float8_e5m2}.items():
        result = halfway.sweep(lambda x: -x, signature=f"{name}({name} x)", spec="x", overflow="ieee")
        assert result.cases.dtype["got"] == dtype and result.answer == "found"
    truncate = {"signature": "bf16(f32 x)", "spec": "x", "ranges": {"x": (1, 1.01)}, "arrays": "bits"}
    with pytest.warns(halfway.HalfwayWarning, match="toward zero"):
        result = halfway.sweep(lambda x: (x >> 16).astype(np.uint16), round="rz", **truncate)
    assert result.answer == "none-exists"


def test_long_double_has_its_own_format():
    if np.finfo(np.longdouble).nmant != 63:
        pytest.skip("long double is not the x87's")
    options = {"signature": "f80(f80 x)", "spec": "sqrt(x)", "ranges": {"x": (1, 4)}, "candidates": 500}
    assert halfway.hunt(np.sqrt, **options).answer == "none-found"
    assert halfway.hunt(lambda x: np.sqrt(x) * 2, **options).cases.dtype["x"] == np.longdouble


def test_numpy_alone_is_enough():
    program = """
import sys
sys.modules["ml_dtypes"] = None
import halfway
assert halfway.vectors("sqrt", "bf16", count=5).dtype["want"] == "u2"
halfway.sweep(lambda x: x, signature="bf16(bf16 x)", spec="x")
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert "NumPy has no bfloat16; install ml_dtypes" in ended.stderr.splitlines()[-1]


@pytest.mark.filterwarnings("default")
def test_pytorch_s_functions_get_tensors():
    torch = pytest.importorskip("torch")
    result = halfway.sweep(torch.sqrt, signature="bf16(bf16 x)", spec="sqrt(x)", ranges={"x": (1, 100)})
    assert (result.on, result.answer) == ("python+torch:torch:sqrt", "none-exists")
    result = halfway.sweep(lambda x: x.to(torch.float8_e5m2), signature="e5m2(f16 x)", spec="x", overflow="ieee")
    assert result.answer == "none-exists" and "arrays='torch'" in result.notices[0]


@pytest.mark.parametrize("search", [halfway.sweep, halfway.hunt])
def test_one_that_raises_gives_the_cause_the_input_and_the_cases_so_far(search):
    def picky(x):
        if (x == 3).any():
            raise ZeroDivisionError("not three")
        return loose_root(x)

    with pytest.raises(halfway.CallableError, match=r"input 0x4200 \(x = 3.0\), `picky` raised Zero.*three") as caught:
        search(picky, **HALF)
    assert caught.value.input == (3,) and isinstance(caught.value.__cause__, ZeroDivisionError)
    kept = caught.value.cases.to_numpy()
    assert len(kept) > 10_000
    np.testing.assert_array_equal(kept, halfway.sweep(loose_root, **HALF).cases[: len(kept)])


@pytest.mark.parametrize(
    ("function", "message", "has_input"),
    [
        (
            lambda x: np.sqrt(x.astype(float)),
            "returned the dtype float64, where the signature's f16 needs float16",
            True,
        ),
        (lambda x: x.view(np.uint16), "returned the dtype uint16", True),
        (lambda x: x.sum(), r"returned the shape \(\), not \(1,\)", True),
        (lambda x: x[:, None], r"returned the shape \(1, 1\)", True),
        (lambda x: x[x != 3], "0x4200 .* returned the shape", True),
        (lambda x: None, "returned a NoneType, not an array", True),
        (lambda x: x[:100], "on a batch of 128 inputs, though on neither half", False),
        (lambda a, b: a, "raised TypeError", True),
    ],
)
def test_a_bad_return_is_named(function, message, has_input):
    with pytest.raises(halfway.CallableError, match=message) as caught:
        halfway.sweep(function, **HALF)
    assert (caught.value.input is not None) == has_input


def test_a_function_needs_its_types_and_has_no_proof():
    with pytest.raises(halfway.OptionError, match="signature="):
        halfway.sweep(np.sqrt)
    with pytest.raises(halfway.KernelError, match="spec"):
        halfway.sweep(loose_root, signature="f16(f16)")
    with pytest.raises(halfway.RequestError, match="runs as it is"):
        halfway.sweep(np.sqrt, on="sm_90", **HALF)
    with pytest.raises(halfway.RequestError):
        halfway.prove(np.sqrt, signature="f64(f64 x)", spec="sqrt(x)")


def test_its_corpus_opens_without_it_and_replays_on_another(command_line):
    found = halfway.sweep(loose_root, output="found.hwc", **HALF)
    assert command_line("corpus", "info", "found.hwc")["disagreements"] == found.disagreements
    assert halfway.check(np.sqrt, found, signature="f16(f16)").disagreements == 0
    assert halfway.check(loose_root, "found.hwc", signature="f16(f16)").disagreements == found.disagreements
    with pytest.raises(halfway.DeviceError, match="is a Python function"):
        halfway.sweep(found.on, **HALF)


def test_the_exported_pytest_calls_it_in_the_vectors_dtype():
    halfway.vectors("sqrt", "f16", count=50, form="pytest", function="numpy.sqrt", output="test_right.py")
    wrong = halfway.sweep(np.cbrt, **HALF)
    halfway.export(wrong, "pytest", limit=3, output="test_wrong.py")
    ended = subprocess.run([sys.executable, "-m", "pytest", "-q"], capture_output=True, text=True, check=False)
    assert "3 failed, 50 passed" in ended.stdout and " gives 0x" in ended.stdout
