"""File size, memory and start-up time."""

from functools import partial
from pathlib import Path

import tracers
from measure import PROGRAMS, Goals, Race, Setup, seconds
from target import DUKTAPE_SCRIPT, need
from tracers import Program, Tracer, ours

EXTRA_THREADS = 8


def size(setup: Setup) -> None:
    """File size and memory"""
    program = tracers.empty_calls(setup.target)

    def bytes_per_event() -> float:
        with setup.scratch() as xp:
            trace = xp.trace(xp.duktape(), DUKTAPE_SCRIPT, setup.size(30, 12)).file
            return trace.stat().st_size / int(xp.json("info", trace)["events"])

    def peak_kib(tracer: Tracer, threads: int, calls: int) -> int:
        with setup.scratch() as xp:
            return int(tracer(xp, program, ["-t", threads, calls]).stdout.split()[1])

    def kib_per_thread(calls: int) -> float:
        traced, untraced = (
            peak_kib(tracer, 1 + EXTRA_THREADS, calls) - peak_kib(tracer, 1, calls)
            for tracer in (ours(), tracers.untraced)
        )
        return (traced - untraced) / EXTRA_THREADS

    goals = Goals()
    goals.row("File, on Duktape", bytes_per_event, "bytes per event", at_most=8.2)
    for calls in setup.size((200_000, 4_000_000), (200_000,)):
        measure = f"Memory per thread, after {calls:,} calls on each"
        goals.row(measure, partial(kib_per_thread, calls), "KiB", at_most=512)


def many_functions(setup: Setup, count: int) -> Program:
    source = setup.target.build / "bench" / f"functions_{count}.c"
    if not source.exists():
        source.parent.mkdir(exist_ok=True)
        functions = "".join(f"void function_{i}(void) {{}}\n" for i in range(count))
        source.write_text(functions + "int main(void) { function_0(); }\n")
    program = setup.target.compile(source, "-O0")
    return Program(program, program, program)


def startup(setup: Setup) -> None:
    """Start-up"""
    few, many = setup.size((10_000, 100_000), (1_000, 10_000))
    spawn = setup.target.compile(PROGRAMS / "spawn.c", sleds=False)
    preload = [f"LD_PRELOAD={setup.target.library}", "XRAY_OPTIONS=patch=1"]

    def whole_run(tracer: Tracer, program: Program) -> float:
        with setup.scratch() as xp:
            return seconds(tracer, xp, program, []) * 1e3

    def without_sleds(environment: list[str]) -> float:
        with setup.scratch() as xp:
            result = xp.run(spawn, setup.size(200, 20), Path(need("true")), *environment)
            assert not result.stderr, result.stderr
            return float(result.stdout) * 1e3

    small, large = many_functions(setup, few), many_functions(setup, many)
    results = Race(
        {
            "untraced": partial(whole_run, tracers.untraced, large),
            "few": partial(whole_run, ours(), small),
            "many": partial(whole_run, ours(), large),
            "uftrace": partial(whole_run, tracers.uftrace, large),
            "bare": partial(without_sleds, []),
            "preloaded": partial(without_sleds, preload),
        },
        setup.size(11, 1),
    )

    def added(name: str) -> float:
        return results.median(name, less="untraced")

    goals = Goals()
    goals.row(f"Added to a run with {few:,} functions", partial(added, "few"), "ms")
    goals.row(f"Added to a run with {many:,} functions", partial(added, "many"), "ms")
    goals.row(f"Added by uftrace, {many:,} functions", partial(added, "uftrace"), "ms")
    goals.row("Against uftrace", lambda: results.ratio("many", "uftrace", "untraced"), at_most=1)
    goals.row("Ten times the functions", lambda: added("many") / added("few"), at_most=12)
    goals.row("A process without sleds", partial(results.median, "bare"), "ms")
    goals.row("The same, preloaded", partial(results.ratio, "preloaded", "bare"), at_most=1.3)
