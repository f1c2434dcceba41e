"""Logged arguments, custom events and typed events, from the sled to each reader."""

import pytest
import readers
from llvm_api import with_llvms, with_ours

pytestmark = pytest.mark.cpu("x86_64", "aarch64")
each_clang = pytest.mark.parametrize(
    "clang", [pytest.param(14, marks=pytest.mark.cpu("x86_64")), 19, 22]
)
ARGUMENT = 2**64 - 2
WIDE_TYPE = 0x123450007
PAYLOAD_LIMIT = 4096


def trace(xp, scenario, clang=22):
    result = xp.trace(with_ours(xp, "events.cpp", clang=clang), scenario)
    assert result.stderr == ""
    return result


def events(xp, file):
    rows = xp.csv("dump", file)
    return [
        (int(row["value"]), row["text"])
        for row in rows
        if not row["function"] and "event" in row["event"]
    ]


@each_clang
def test_in_dump(xp, clang):
    file = trace(xp, "sound", clang).file
    assert xp.csv("dump", file)[0]["value"] == str(ARGUMENT)
    assert events(xp, file) == [(0, "hello"), (WIDE_TYPE if clang > 14 else 7, "world")]


def test_in_slow(xp):
    text = xp.tool("slow", "request", trace(xp, "sound").file).stdout
    assert all(word in text for word in (str(ARGUMENT), "hello", "world", str(WIDE_TYPE)))


@pytest.mark.native("the reader is the same for every CPU")
def test_in_perfetto(xp):
    xp.tool("convert", "--to", "perfetto", "-o", "out.pftrace", trace(xp, "sound").file)
    query = "select name, display_value from slice join args using (arg_set_id) order by ts"
    (rows,) = readers.perfetto(xp, xp.dir / "out.pftrace", query)
    for row in (
        ["custom event", "hello"],
        ["typed event", "world"],
        ["typed event", str(WIDE_TYPE)],
    ):
        assert row in rows
    assert any(name == "request" and int(value) % 2**64 == ARGUMENT for name, value in rows)


@each_clang
def test_garbage_and_long_payloads(xp, clang):
    found = events(xp, trace(xp, "unsound", clang).file)
    sizes = {
        1: 0,
        2: 0,
        3: 0,
        4: 3,
        5: PAYLOAD_LIMIT,
        6: PAYLOAD_LIMIT,
        7: PAYLOAD_LIMIT,
        8: 0,
        0: 0,
    }
    assert found == [(kind, "x" * size) for kind, size in sizes.items()]


@each_clang
def test_misaligned_stacks_and_the_red_zone(xp, clang):
    result = trace(xp, "misaligned", clang)
    assert result.stdout == "typed 9 left 2.0\ntyped 9 righ 2.0\ntyped 9 right 2.5\n"
    assert events(xp, result.file) == [(9, "left"), (9, "righ"), (9, "right")]


@pytest.mark.parametrize("clang", [19, pytest.param(22, marks=pytest.mark.cpu("x86_64"))])
def test_handlers_get_the_same_as_from_llvm(xp, clang):
    ours = xp.run(with_ours(xp, "events.cpp", clang=clang), "handled").stdout
    assert ours == xp.run(with_llvms(xp, "events.cpp", clang=clang), "handled").stdout
    assert (ours.count("custom hello"), ours.count(f"typed {WIDE_TYPE:x} world")) == (1, 2)


def test_types_are_cut_if_the_compiler_is_unknown(xp):
    result = xp.trace(with_ours(xp, "events.cpp", "-fno-ident", clang=22), "sound")
    assert events(xp, result.file)[1] == (7, "world")
