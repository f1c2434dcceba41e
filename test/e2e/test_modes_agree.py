"""The hardest cases give the same trees in every mode."""

import cases
import pytest
from target import REPO

CASES = [
    "close_fds.c",
    "coroutines.c",
    "dlopen_reuse.c",
    "exceptions.cpp",
    "long_jumps.c",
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
    source = REPO / "test/cases" / name
    header = next(cases.runs_of(source, xp.cpu)).values[1]
    header["OPTIONS"].append(MODES[mode])
    if mode == "profile":
        header["OPEN"] = header["UNWOUND"] = []
    cases.test_case(xp, source, header)
