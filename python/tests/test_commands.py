"""Each command gives what the command line gives."""

import pathlib
import pickle
import typing

import halfway
import numpy as np
import pytest
from halfway import corpus
from halfway._record import Record

ROW = {"a": "0xF8A6", "b": "0x3B09"}
ROW_WORDS = "--range a=0xF8A6 --range b=0x3B09"
SUITE = '[[function]]\nname = "sqrt"\nlibrary = "libm.so.6"\nmethod = "hunt"\ncandidates = 500\nmax-ulp = 0.5\n'

SAME = {
    f"sweep reference {ROW_WORDS} -o c.hwc": lambda: halfway.sweep("reference", ranges=ROW),
    f"sweep reference {ROW_WORDS} --on sm_90 --against ieee --count-only --no-reduce --nan-bits": lambda: halfway.sweep(
        "reference", ranges=ROW, on="sm_90", against="ieee", count_only=True, no_reduce=True, nan_bits=True
    ),
    f"sweep reference {ROW_WORDS} --max-ulp 0.5 --overflow saturate --shard 1/3 -o c.hwc": lambda: halfway.sweep(
        "reference", ranges=ROW, max_ulp=0.5, overflow="saturate", shard=(1, 3)
    ),
    "hunt fmaf_via_double --candidates 2e3 --seed 4 --flags compare -o c.hwc": lambda: halfway.hunt(
        "fmaf_via_double", candidates=2e3, seed=4, flags="compare"
    ),
    "prove markstein_f16 --range a=1..2 --range b=1..2 --max-ulp 0.6 --threads 1": lambda: halfway.prove(
        "markstein_f16", ranges={"a": (1, 2), "b": (1.0, np.float16(2))}, max_ulp=0.6, threads=1
    ),
    "explain mad 0.1 10 -1 --on sm_90 --against ieee": lambda: halfway.explain(
        "mad", 0.1, [10, "-1"], on="sm_90", against="ieee"
    ),
    "explain reference 0x7E01 1 2": lambda: halfway.explain("reference", np.uint16(0x7E01).view("f2"), np.arange(1, 3)),
    "check unfused a.hwc": lambda: halfway.check("unfused", "a.hwc"),
    "identify mad rows.txt": lambda: halfway.identify("mad", pathlib.Path("rows.txt")),
    "suite suite.toml": lambda: halfway.suite("suite.toml"),
    "devices": halfway.devices,
    "kernels mad": lambda: halfway.kernels("mad"),
    "corpus info a.hwc": lambda: corpus.info("a.hwc"),
    "corpus verify a.hwc": lambda: corpus.verify("a.hwc"),
    "corpus merge a.hwc -o c.hwc": lambda: corpus.merge(["a.hwc"], "d.hwc"),
    "corpus diff a.hwc b.hwc --limit 1": lambda: corpus.diff("a.hwc", "b.hwc", limit=1),
    "corpus minimize a.hwc": lambda: corpus.minimize("a.hwc"),
}


def timeless(value):
    if isinstance(value, dict):
        return {key: timeless(item) for key, item in value.items() if key != "seconds"}
    return [timeless(item) for item in value] if isinstance(value, list) else value


def assert_declared(record):
    """Every key has its type, and each object in it is typed too or declared as a dict."""
    hints = typing.get_type_hints(type(record))
    for key in record.to_dict().keys() - {"class"}:
        assert key in hints, f"{type(record).__name__} lacks `{key}`"
        value = getattr(record, key)
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, Record):
                assert_declared(item)
            elif isinstance(item, dict):
                assert "dict" in str(hints[key]) or hints[key] is typing.Any


@pytest.mark.parametrize("line", SAME)
def test_the_result_is_the_command_line_s(line, command_line):
    halfway.sweep("reference", ranges=ROW, output="a.hwc")
    halfway.sweep("reference", ranges={"a": "0xF8A6", "b": "0x01BE"}, output="b.hwc")
    pathlib.Path("rows.txt").write_text("0x3DCCCCCD 0x41200000 0xBF800000 0x32800000\n")
    pathlib.Path("suite.toml").write_text(SUITE)
    result = SAME[line]()
    assert timeless(result.to_dict()) == timeless(command_line(*line.split()))
    assert_declared(result)
    assert str(result)


def test_hard_cases_are_arrays(command_line):
    result = halfway.hard("exp2", 7, format="f16", ranges="x=1..2")
    printed = command_line("hard", "exp2", "--bits", "7", "--format", "f16", "--range", "x=1..2")
    cases = printed.pop("cases")
    assert timeless(result.to_dict()) == timeless(printed)
    assert_declared(result)
    table = result.cases.to_numpy(bits=True)[["x", "bits", "midpoint"]].tolist()
    assert table == [(int(case["input"], 16), case["bits"], case["near"] == "midpoint") for case in cases]
    assert table


@pytest.mark.parametrize(
    ("source", "result"),
    [
        ("float f(float x) { return x * N; }", 6),
        ("__half f(__half x) {\n  return x * __half(N);\n}", 6),
        ("(FPCore (x) (* x 5))", 10),
        (halfway.Source("float f(float x) { return x; } float g(float x) { return -x; }", "cpp", "f"), 2),
    ],
)
def test_a_kernel_may_be_source_text(source, result):
    assert halfway.evaluate(source, 2, defines={"N": 3}) == result


def test_cases_come_in_batches_and_filtered():
    result = halfway.sweep("reference", ranges={"a": "0xF8A6"}, output="found.hwc")
    whole = halfway.open("found.hwc").to_numpy()
    assert len(whole) == len(result.cases) == result.cases.found == 85_456
    assert np.isinf(whole["ulp"]).sum() == result.nonfinite == 2
    batches = list(halfway.open("found.hwc").batches(30_000))
    assert list(map(len, batches)) == [30_000, 30_000, 25_456]
    assert np.concatenate(batches).tobytes() == whole.tobytes() == np.asarray(result.cases).tobytes()
    chosen = halfway.open(result, ranges={"b": (1, 2)}, min_ulp=0.50003)
    wanted = whole[(1 <= whole["b"]) & (whole["b"] < 2) & (whole["ulp"] >= 0.50003)]
    assert chosen.to_numpy().tobytes() == wanted.tobytes() and len(chosen) == len(wanted) > 0
    assert next(iter(result.cases))["a"] == np.uint16(0xF8A6).view("f2")
    with pytest.raises(halfway.RequestError, match="whole corpus"):
        halfway.export(chosen, "csv")


def test_no_case_is_an_empty_array_and_a_name_is_never_used_twice():
    result = halfway.sweep("// spec: got\n__half f(__half got) { return got; }")
    assert result.cases.to_numpy().shape == (0,) and not list(result.cases.batches())
    assert result.cases.dtype.names == ("got_", "got", "want", "ulp")


def test_a_corpus_of_the_first_release_opens(root):
    assert len(halfway.open(root / "crates/corpus/tests/corpus/version1.hwc").to_numpy(ulp=False)) > 0


def test_a_result_never_shows_another_search_s_cases():
    first = halfway.sweep("reference", ranges=ROW, output="found.hwc")
    with pytest.raises(halfway.FileError, match="--force") as caught:
        halfway.sweep("unfused", ranges=ROW, output="found.hwc")
    assert caught.value.cases is None
    halfway.sweep("unfused", ranges=ROW, output="found.hwc", force=True)
    with pytest.raises(halfway.CorpusError, match="has changed"):
        first.cases.to_numpy()


def test_a_temporary_corpus_lasts_as_long_as_its_result_and_travels_with_it():
    result = halfway.sweep("reference", ranges=ROW)
    path, pickled, cases = pathlib.Path(result), pickle.dumps(result), result.cases.to_numpy()
    del result
    assert not path.parent.exists()
    assert pickle.loads(pickled).cases.to_numpy().tobytes() == cases.tobytes()


def test_documents_are_returned_or_written():
    result = halfway.sweep("reference", ranges=ROW)
    assert "F8A6 3B09 B944 F817 01\n" in halfway.export(result, "testfloat")
    assert halfway.export(result, "npy").startswith(b"\x93NUMPY")
    assert halfway.report(result, "page.html") is None
    assert pathlib.Path("page.html").read_text() == halfway.report(result)
    assert halfway.start_suite("libm.toml", "libm.so.6") == pathlib.Path("libm.toml").read_text().count("[[function]]")


def test_a_notebook_gets_the_table_and_the_plot_with_the_user_s_text_as_text():
    def doubled(x):
        return x + x

    doubled.__name__ = '"><script>'
    page = halfway.sweep(doubled, signature="f16(f16 x)", spec="x", keep=5)._repr_html_()
    assert "<th>ulp</th>" in page and "&lt;svg" in page and "<script" not in page


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"max_ulps": 1}, halfway.OptionError, "sweep has no option `max_ulps`"),
        ({"budget": 1}, halfway.OptionError, "no option `budget`"),
        ({"max_ulp": "1"}, halfway.OptionError, "`max_ulp`"),
        ({"max_ulp": float("nan")}, halfway.RequestError, "cannot be NaN"),
        ({"round": "up"}, halfway.RequestError, "not one of rn"),
        ({"threads": 0}, halfway.RequestError, "positive"),
        ({"threads": 10**6}, halfway.RequestError, "4096"),
        ({"keep": -1}, halfway.RequestError, "`keep`"),
        ({"resume": True}, halfway.RequestError, "needs `output`"),
        ({"arrays": "torch"}, halfway.RequestError, "none was given"),
        ({"on": "h100"}, halfway.DeviceError, "did you mean `sm_90`"),
        ({"ranges": {"z": 1}}, halfway.InputError, "z"),
        ({"ranges": {"a": [1, 2]}}, halfway.OptionError, "as a pair"),
        ({"spec": "a +"}, halfway.KernelError, "a +"),
        ({"output": "no/folder.hwc"}, halfway.FileError, "no/folder.hwc"),
    ],
)
def test_errors_have_our_classes(options, error, message):
    with pytest.raises(error, match=message):
        halfway.sweep("reference", **{"ranges": ROW, **options})


def test_a_file_that_is_no_corpus_is_refused_at_once():
    pathlib.Path("text.hwc").write_text("hello")
    with pytest.raises(halfway.CorpusError):
        halfway.open("text.hwc")
    with pytest.raises(halfway.FileError):
        halfway.open("missing.hwc")
