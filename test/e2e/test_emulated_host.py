"""x86-64 programs are emulated too, as in containers on Arm machines."""

from dataclasses import replace

import pytest
from target import need
from workbench import Workbench


@pytest.mark.cpu("x86_64")
def test_patched_code_stays_executable_under_qemu(xp):
    program = xp.compile("tail_calls.c")
    with Workbench(replace(xp.target, emulator=[need("qemu-x86_64")]), xp.dir) as emulated:
        result = emulated.trace(program)
    assert result.stdout == "OK\n"
    assert xp.calls(result.file)["main/pick"] == 100
