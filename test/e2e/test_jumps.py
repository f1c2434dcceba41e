"""When calls end that a longjmp or an exception has unwound."""

import pytest

NAP_NS = 100e6


@pytest.fixture
def program(xp):
    return xp.compile("late_catch.cpp")


@pytest.mark.parametrize("options", ["mode=stream", "mode=profile"])
def test_time_after_a_jump_is_the_catchers(xp, program, options):
    run = xp.trace(program, options=options)
    self_ns = {row["function"]: int(row["self_ns"]) for row in xp.csv("report", run.file)}
    assert self_ns["jumper"] >= NAP_NS * 0.999
    assert self_ns["catcher"] >= NAP_NS * 0.999


def test_short_calls_that_are_unwound_take_no_space(xp, program):
    run = xp.trace(program, options="min_duration=90ms")
    assert {"main/jumper", "main/catcher"} <= set(xp.calls(run.file))
    assert run.file.stat().st_size < 100000
