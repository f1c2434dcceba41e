"""How to run a program under each tracer."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from measure import PROGRAMS
from target import Target, need
from workbench import Result, Word, Workbench

KEEP_ALL = "func_duration_threshold_us=0"
LLVM_ENVIRONMENT = {
    "XRAY_BASIC_OPTIONS": f"{KEEP_ALL} max_stack_depth=1024",
    "XRAY_FDR_OPTIONS": f"{KEEP_ALL} grace_period_ms=0",
}


@dataclass(frozen=True)
class Program:
    """One program, as each tracer needs it built. uftrace crashes on tail sleds."""

    plain: Path
    with_llvm: Path
    without_tail_calls: Path


def empty_calls(target: Target) -> Program:
    source = PROGRAMS / "calls.c"
    plain = target.compile(source)
    return Program(plain, target.compile(source, PROGRAMS / "start_fdr.c", runtime=True), plain)


def duktape(target: Target) -> Program:
    with_llvm = target.duktape(PROGRAMS / "start_fdr.c", runtime=True)
    return Program(target.duktape(), with_llvm, target.duktape(tail_calls=False))


Tracer = Callable[[Workbench, Program, list[Word]], Result]


def untraced(xp: Workbench, program: Program, arguments: list[Word]) -> Result:
    return xp.run(program.plain, *arguments)


def ours(options: str = "") -> Tracer:
    def run(xp: Workbench, program: Program, arguments: list[Word]) -> Result:
        result = xp.trace(program.plain, *arguments, options=options, env=LLVM_ENVIRONMENT)
        # A tracer that gave up would look very fast.
        assert not result.stderr, result.stderr
        assert result.files or list(xp.dir.glob("xray-log.*")), "no trace was written"
        return result

    return run


def uftrace(xp: Workbench, program: Program, arguments: list[Word]) -> Result:
    command = (need("uftrace"), "record", "-P", ".", "--no-libcall")
    return xp.host(*command, program.without_tail_calls, *arguments)


def llvm_basic(xp: Workbench, program: Program, arguments: list[Word]) -> Result:
    env = LLVM_ENVIRONMENT | {"XRAY_OPTIONS": "patch_premain=true xray_mode=xray-basic"}
    return xp.run(program.with_llvm, *arguments, env=env)


def llvm_fdr(xp: Workbench, program: Program, arguments: list[Word]) -> Result:
    env = {"START_FDR": LLVM_ENVIRONMENT["XRAY_FDR_OPTIONS"]}
    return xp.run(program.with_llvm, *arguments, env=env)
