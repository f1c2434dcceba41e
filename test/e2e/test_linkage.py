"""What the library brings into a process.

Each name in exported_symbols.txt is a promise, for the CPUs after it or else for all.
"""

import re
from pathlib import Path

from target import need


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
