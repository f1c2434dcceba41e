"""A real program: millions of calls, with tail calls, recursion and longjmp."""

from collections import Counter

import pytest
from target import DUKTAPE_SCRIPT, Missing, need

ROUNDS = 12


@pytest.fixture(scope="module")
def engine(module_xp):
    """One binary serves every run, because the engine caches literals by their address."""
    try:
        return module_xp.duktape(runtime=True)
    except Missing:
        return module_xp.duktape()


@pytest.fixture(scope="module")
def traced(module_xp, engine):
    return module_xp.trace(engine, DUKTAPE_SCRIPT, ROUNDS)


@pytest.fixture(scope="module")
def report(module_xp, traced):
    return module_xp.csv("report", traced.file)


def test_output_is_as_untraced(xp, engine, traced):
    assert traced.stdout == xp.run(engine, DUKTAPE_SCRIPT, ROUNDS).stdout
    assert traced.stdout.startswith("checksum ") and ", 0 errors" not in traced.stdout
    assert traced.stderr == ""


def test_trace_is_whole_and_small(xp, traced):
    info = xp.json("info", traced.file)
    assert info["complete"]
    assert (info["lost_events"], info["unmatched_exits"]) == (0, 0)
    assert info["events"] > 4_000_000
    assert traced.file.stat().st_size <= 8.2 * info["events"]


def test_every_call_is_under_main(xp, traced):
    assert {path.split("/")[0] for path in xp.calls(traced.file)} == {"main"}


def test_self_times_add_up_to_main(report):
    main = next(int(row["total_ns"]) for row in report if row["function"] == "main")
    assert max(int(row["total_ns"]) for row in report) == main
    assert sum(int(row["self_ns"]) for row in report) == main


def test_entries_equal_a_count_under_llvms_runtime(xp, report):
    engine = xp.duktape(runtime=True)
    xp.run(engine, "-c", "counts", DUKTAPE_SCRIPT, ROUNDS)

    lines = xp.host(need("llvm-nm-19"), "--defined-only", engine).stdout.splitlines()
    symbols = {name: int(at, 16) for at, kind, name in map(str.split, lines) if kind in "tT"}
    counted = Counter({0: 1})
    for line in (xp.dir / "counts").read_text().splitlines():
        from_main, count = map(int, line.split())
        counted[from_main] += count

    names = {at - symbols["main"]: name for name, at in symbols.items()}
    assert {row["function"]: int(row["calls"]) for row in report} == {
        names[from_main]: count for from_main, count in counted.items()
    }
