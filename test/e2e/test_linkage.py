"""What the library brings into a process.

Each name in exported_symbols.txt is a promise, for the CPUs after it or else for all.
"""

import re
from pathlib import Path

import pytest
from target import need

FUNCTION = re.compile(r"^([0-9a-f]+) <(.*)>:\n((?:.+\n)*)", re.MULTILINE)
BRANCH = re.compile(r"\t(?:call|j)\w*\s+0x([0-9a-f]+) <[^+>]*>")
VECTOR_REGISTER = re.compile(r"%([xyz]?mm\d|st)")


def dynamic_section(xp):
    return xp.host(need("llvm-readelf-19"), "--dynamic", xp.library).stdout


def test_exports_only_what_it_means_to(xp):
    listing = xp.host(need("llvm-nm-19"), "-D", "--defined-only", "--just-symbol-name", xp.library)
    lines = Path(__file__).with_name("exported_symbols.txt").read_text().splitlines()
    promised = {name for name, *cpus in map(str.split, lines) if not cpus or xp.cpu in cpus}
    assert set(listing.stdout.split()) == promised


def test_needs_only_the_c_library(xp):
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic_section(xp))
    assert [name for name in needed if not name.startswith("ld-linux")] == ["libc.so.6"]


def test_has_a_soname_and_no_text_relocations(xp):
    assert "[libxray_preload.so.1]" in dynamic_section(xp)
    assert "TEXTREL" not in dynamic_section(xp)


def test_does_not_make_stacks_executable(xp):
    segments = xp.host(need("llvm-readelf-19"), "--program-headers", xp.library).stdout
    assert re.search(r"GNU_STACK .* RW +0", segments)


@pytest.mark.cpu("x86_64")
def test_no_vector_register_is_touched_before_it_is_saved(xp):
    """The files that preload/CMakeLists.txt lists must hold all that a sled reaches unsaved."""
    listing = xp.host(need("llvm-objdump-19"), "-d", "--no-show-raw-insn", xp.library).stdout
    code = {int(address, 16): (name, body) for address, name, body in FUNCTION.findall(listing)}
    pending = [at for at, (name, _) in code.items() if name in ("xp_on_sled", "xp_on_event")]
    reached = {}
    while pending:
        address = pending.pop()
        name, body = code[address]
        if address not in reached and not name.startswith("xp_cpu_call"):
            reached[address] = name
            pending += [int(target, 16) for target in BRANCH.findall(body)]

    assert {"xp_enter", "xp_thread_join"} <= set(reached.values())
    assert [name for at, name in reached.items() if VECTOR_REGISTER.search(code[at][1])] == []
    # Only xp_page_size() may ask libc, and it has done so before any sled is patched.
    assert {name for name in reached.values() if name.endswith("@plt")} <= {"getauxval@plt"}
