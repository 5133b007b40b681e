"""Threads, signals, progress and the process's state."""

import ctypes
import io
import multiprocessing
import os
import platform
import signal
import sys
import threading

import halfway
import numpy as np
import pytest
from halfway import _native

# A test's own action ends this long before its budget does.
LONG = {"kernel": "fmaf_via_double", "budget": "2m"}


@pytest.fixture
def ctrl_c_raises():
    """A process that a script starts in the background ignores Ctrl-C."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("ctrl_c_raises")
def test_ctrl_c_ends_a_search_and_keeps_what_it_found():
    def interrupt(_fraction, text):
        if "found" in text:
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt) as caught:
        halfway.hunt(**LONG, progress=interrupt)
    result = caught.value.result
    assert result.interrupted and result.answer == "found" and len(result.cases) > 0


def test_ctrl_c_inside_the_function_leaves_a_search_that_resumes():
    calls = []

    def root(x):
        calls.append(len(x))
        if len(calls) == 9:
            raise KeyboardInterrupt
        return np.sqrt(x) * np.float16(1.001)

    options = {"signature": "f16(f16 x)", "spec": "sqrt(x)"}
    with pytest.raises(halfway.Interrupted) as caught:
        halfway.sweep(root, output="found.hwc", **options)
    assert caught.value.result.interrupted and caught.value.result.inputs < 2**16
    resumed = halfway.sweep(root, output="found.hwc", resume=True, **options)
    assert resumed.cases.to_numpy().tobytes() == halfway.sweep(root, **options).cases.to_numpy().tobytes()


def test_other_threads_run_during_a_search():
    class Enough(Exception):
        pass

    has_started, has_run = threading.Event(), threading.Event()
    thread = threading.Thread(target=lambda: (has_started.wait(), has_run.set()))
    thread.start()

    def watch(_fraction, _text):
        if has_run.is_set():
            raise Enough
        has_started.set()

    # With no forced switches, the other thread runs only if the search lets go of the interpreter.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(10_000)
    try:
        with pytest.raises(Enough):
            halfway.hunt(**LONG, progress=watch)
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_a_terminal_gets_a_bar_that_is_cleared(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

        def flush(self):
            if "%" in self.getvalue() and self.getvalue().count("\r") == 1:
                raise KeyboardInterrupt

    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    with pytest.raises(KeyboardInterrupt):
        halfway.hunt(**LONG)
    assert terminal.getvalue().startswith("\r[") and terminal.getvalue().endswith("\r\x1b[K")


def count_disagreements(b):
    return len(halfway.sweep("reference", ranges={"a": "0xF8A6", "b": b}).cases.to_numpy())


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_can_search():
    wanted = count_disagreements("0x3B09")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(count_disagreements, ["0x3B09"]) == wanted > 0


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the constant is that of x86-64")
def test_the_caller_s_rounding_mode_reaches_its_function_and_not_the_search():
    libm, upward = ctypes.CDLL("libm.so.6"), 0x800
    options = {"signature": "f32(f32 x)", "spec": "sqrt(x)", "ranges": "x=1..1.01"}
    libm.fesetround(upward)
    try:
        of_model = halfway.sweep("float f(float x) { return sqrtf(x); }", **options)
        of_function = halfway.sweep(np.sqrt, **options)
    finally:
        libm.fesetround(0)
    assert of_model.answer == "none-exists"
    assert list(of_function.breakdown.sign) == ["above"]


def test_a_panic_arrives_as_a_failure():
    # The package never sends matrices that are shorter than their shapes.
    short = ("f16", b"\0\0")
    job = _native.Job("matmul", {"a": short, "b": short, "c": short, "depth": 9, "columns": 1, "on": "sm_90"})
    while (event := job.next()) is None:
        pass
    assert event[:2] == ("failed", "Internal")
