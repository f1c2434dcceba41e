"""min_duration=. A noisy machine can make any call long, so more may remain than nap."""

import time

import pytest
from production import (
    KIB,
    TRACE,
    assert_sound,
    kill,
    record,
    record_through_pipe,
    report,
    size,
    start,
)

LIMIT = "min_duration=20ms"
# Less what the clock's rate may be corrected by, after the limit was turned into ticks.
LIMIT_NS = 19_900_000
NAPS = 5


def assert_only_long_calls(xp):
    calls = xp.calls(TRACE)
    assert calls["main/handle/nap"] == NAPS
    assert calls["main/attempt/give_up"] >= 1
    assert_sound(xp)
    ends = [row for row in xp.csv("dump", TRACE) if row["duration_ns"] and row["function"]]
    assert all(row["event"] == "open" or int(row["duration_ns"]) >= LIMIT_NS for row in ends), ends


@pytest.mark.parametrize("mode", ["mode=stream", "mode=ring ring_size=16K"])
def test_long_calls_keep_their_callers_in_a_small_file(xp, mode):
    record(xp, f"{LIMIT} {mode}", "naps", NAPS)
    assert_only_long_calls(xp)
    assert report(xp)["give_up"]["unwound"] != "0"
    assert size(xp) <= 64 * KIB


def test_a_pipe_gets_only_the_long_calls(xp):
    record_through_pipe(xp, LIMIT, "naps", NAPS)
    assert_only_long_calls(xp)
    assert size(xp) <= 8 * KIB


@pytest.mark.parametrize("mode", ["stream", "ring"])
def test_a_running_or_killed_program_has_lost_none(xp, mode):
    for _ in range(3):
        process = start(xp, f"{LIMIT} mode={mode}", "naps", NAPS, 1)
        time.sleep(0.01)
        assert xp.calls(TRACE)["main/handle/nap"] == NAPS
        kill(xp, process)
        assert_only_long_calls(xp)


def test_threads_that_end_leave_no_short_calls(xp):
    record(xp, LIMIT, "churns", 100, 400)
    assert_sound(xp)
    assert size(xp) < 100 * 400 * 4 * 8 / 4


def test_a_limit_below_every_call_drops_nothing(xp):
    record(xp, "min_duration=1ns", "naps", 3)
    calls = xp.calls(TRACE)
    assert calls["main/steps/step"] == 15_000
    assert calls["main/attempt/give_up"] == 4
    assert_sound(xp)
