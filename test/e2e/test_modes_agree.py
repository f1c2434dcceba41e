"""The hardest cases give the same trees in every mode."""

import cases
import pytest

CASES = [
    "close_fds.c",
    "coroutines.c",
    "dlopen_reuse.c",
    "exceptions.cpp",
    "long_jumps.c",
    "plugin_cycles.c",
    "regs_abi.c",
    "signal_every_step.c",
    "signal_stack.c",
    "tail_calls.c",
    "thread_destructors.cpp",
]
MODES = {
    "profile": "mode=profile",
    # Every call is timed, and none is slow.
    "timed ring": "mode=ring ring_size=4M trigger=*>1000s",
}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", CASES)
def test_case(xp, name, mode):
    source = cases.CASES / name
    header = cases.runs_of(source, xp.target, MODES[mode])[source.stem]
    header["OPTIONS"].append(MODES[mode])
    if mode == "profile":
        header["OPEN"] = header["UNWOUND"] = []
    cases.check(xp, source, header)


@pytest.mark.parametrize("options", ["budget=0.01%", "min_duration=2us mode=ring ring_size=32K"])
@pytest.mark.parametrize("name", ["fibres_migrate.c", "fork_depth.c", "signal_sweep.c"])
@pytest.mark.native("the cases that make enough calls are slow there")
def test_dropping_calls_leaves_the_rest_in_order(xp, name, options):
    traced = xp.trace(xp.compile(name), options=options)
    assert (traced.stdout[-3:], traced.stderr) == ("OK\n", "")
    assert xp.json("info", *traced.files)["unmatched_exits"] == 0
