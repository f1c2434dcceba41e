"""What it costs to leave the library in a program."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import tracers
from measure import PROGRAMS, Goals, Race, Setup, seconds
from target import DUKTAPE_SCRIPT
from workbench import Word

TOP = 5


def off(setup: Setup) -> None:
    """Loaded but off"""
    calls = tracers.empty_calls(setup.target).plain
    engine = setup.target.duktape()

    def empty_calls(options: str | None, *requests: str) -> float:
        with setup.scratch() as xp:
            process = xp.start(calls, "-w", setup.size(40_000_000, 4_000_000), options=options)
            assert process.stdout and process.stdout.readline() == "ready\n"
            for request in requests:
                xp.tool("ctl", process.pid, request)
            return float(xp.finish(process, input="\n").stdout.split()[0])

    def duktape(options: str | None) -> float:
        with setup.scratch() as xp:
            return seconds(xp.run, engine, DUKTAPE_SCRIPT, setup.size(40, 4), options=options)

    results = Race(
        {
            "off": partial(empty_calls, "control=1"),
            "bare": partial(empty_calls, None),
            "stopped": partial(empty_calls, "control=1", "start", "stop"),
            "Duktape, bare": partial(duktape, None),
            "Duktape, off": partial(duktape, "control=1"),
        },
        setup.size(31, 1),
    )
    goals = Goals()
    for measure, name, bare in (
        ("`control=1`, empty function", "off", "bare"),
        ("`control=1`, Duktape", "Duktape, off", "Duktape, bare"),
        ("After `ctl start` and `ctl stop`", "stopped", "bare"),
    ):
        goals.row(
            f"{measure}, against no library", partial(results.ratio, name, bare), at_most=1.01
        )


def budget(setup: Setup) -> None:
    """`budget=5%`, every function with sleds"""

    def duktape(scale: int) -> list[Word]:
        return [setup.target.duktape(), DUKTAPE_SCRIPT, 20 * scale]

    def parser(scale: int) -> list[Word]:
        return [setup.target.compile(PROGRAMS / "parse_json.cpp"), 20 * scale]

    def run_time(command: Callable[[int], list[Word]], options: str | None) -> float:
        words = command(setup.size(15, 2))
        with setup.scratch() as xp:
            taken = seconds(xp.run, *words, options=options)
            assert xp.traces() or not options, "no trace was written"
            return taken

    def ranking(command: list[Word], options: str) -> list[str]:
        """The functions that were traced throughout, by total time."""
        with setup.scratch() as xp:
            rows = xp.csv("report", xp.trace(*command, options=options).file)
        rows.sort(key=lambda row: -int(row["total_ns"]))
        return [row["function"] for row in rows if row["partial"] not in ("1", "true")]

    def agreement(command: Callable[[int], list[Word]]) -> float:
        kept = ranking(command(setup.size(15, 2)), "budget=5%")
        full = [function for function in ranking(command(1), "") if function in kept]
        return len(set(kept[:TOP]) & set(full[:TOP]))

    goals = Goals()
    for name, command in (("Duktape", duktape), ("A C++ JSON parser", parser)):
        contenders: dict[str, Callable[[], float]] = {
            "dormant": partial(run_time, command, None),
            "budget": partial(run_time, command, "patch=1 budget=5%"),
        }
        ratio = partial(Race(contenders, setup.size(15, 1)).ratio, "budget", "dormant")
        goals.row(f"{name}, against its dormant run", ratio, at_most=1.1)
        measure = f"Of its top {TOP} unmuted functions, as in a full trace"
        goals.row(measure, partial(agreement, command), "", at_least=TOP - 1)


def flat(setup: Setup) -> None:
    """Ring and profile modes over time"""
    calls = tracers.empty_calls(setup.target).plain
    short, long = setup.size((3, 30), (0.2, 1))
    modes = ("ring", "profile")

    @cache
    def usage(duration: float) -> dict[str, dict[str, float]]:
        """Nothing here is timed, so both modes run at once."""
        with setup.scratch() as xp:
            files = {mode: Path(xp.dir, mode) for mode in modes}
            started = {
                mode: xp.start(
                    calls, "-s", duration, 10_000, options=f"patch=1 mode={mode} file={mode}"
                )
                for mode in modes
            }
            peaks = {mode: int(xp.finish(started[mode]).stdout.split()[1]) for mode in modes}
            return {
                mode: {"memory": peaks[mode], "file": files[mode].stat().st_size / 1024}
                for mode in modes
            }

    def after(duration: float, mode: str, what: str) -> float:
        return usage(duration)[mode][what]

    def growth(mode: str, what: str) -> float:
        return after(long, mode, what) / after(short, mode, what)

    goals = Goals()
    for mode in modes:
        for what in ("memory", "file"):
            measure = f"`mode={mode}`, {what} after {long} s"
            goals.row(measure, partial(after, long, mode, what), "KiB")
            goals.row(f"Against {short} s", partial(growth, mode, what), at_most=1.1)
