"""Programs of test/programs/llvm_api, built against LLVM's runtime or against this library."""

from collections import Counter
from pathlib import Path

from workbench import Word, Workbench

ALL_MODES = "-fxray-modes=xray-basic,xray-fdr,xray-profiling"


def with_ours(xp: Workbench, source: str, *flags: Word, clang: int = 19) -> Path:
    folder = xp.library.parent
    link = [f"-L{folder}", "-lxray_preload", f"-Wl,-rpath,{folder}"]
    return xp.compile(f"llvm_api/{source}", *flags, *link, clang=clang)


def with_llvms(xp: Workbench, source: str, *flags: Word, clang: int = 19) -> Path:
    return xp.compile(f"llvm_api/{source}", ALL_MODES, *flags, clang=clang, runtime=True)


def shared_library(xp: Workbench, name: str) -> Path:
    flags = ["-fxray-shared", f"-DNAME={name}"]
    return xp.compile(
        "llvm_api/library.c", *flags, name=f"lib{name}.so", clang=22, shared=True, runtime=True
    )


def take_logs(xp: Workbench, program: Path) -> list[Counter[str]]:
    """The calls in each of LLVM's files, which are then removed."""
    calls = []
    for log in xp.dir.glob("xray-log.*"):
        calls.append(xp.calls(log, "--instr-map", program))
        log.unlink()
    return calls
