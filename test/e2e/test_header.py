"""xray_preload.h."""

import pytest
from target import REPO, need

ABSENT = "-1 -1 -1 -1 -1 0\n"
PRESENT = "-1 0 0 0 0 1\n"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


@pytest.mark.parametrize(
    "flags",
    [[], ["-fno-pic", "-no-pie"], ["-fno-pic", "-no-pie", "-fuse-ld=lld"], ["-O0"]],
    ids=" ".join,
)
def test_steers_with_the_library_and_is_idle_without(xp, flags):
    program = xp.compile("self_steering.c", "-funwind-tables", *flags)
    assert xp.run(program).stdout == ABSENT
    assert xp.traces() == []

    result = xp.run(program, "file=own.xray", options="")
    assert (result.stdout, result.stderr) == (PRESENT, "")
    assert +xp.calls("own.xray") == {"main/work": 2}
    listing = xp.tool("dump", "own.xray").stdout
    assert "half way" in listing and "too early" not in listing


def test_takes_a_snapshot(xp):
    program = xp.compile("self_steering.c", "-funwind-tables")
    assert xp.run(program, "file=a.xray", "snapshot", options="mode=ring").stdout == PRESENT
    (snapshot,) = xp.dir.glob("a.xray.snap*")
    assert +xp.calls(snapshot) == {"main/work": 2}


def test_a_bad_start_says_why(xp):
    result = xp.run(xp.compile("self_steering.c"), "clock=slow", options="")
    assert result.stdout == "-1 -1 -1 -1 -1 1\n"
    assert "clock=slow" in result.stderr


@pytest.mark.native("a static program needs the target's static libc")
def test_is_idle_in_a_static_program(xp):
    assert xp.run(xp.compile("self_steering.c", "-static", sleds=False)).stdout == ABSENT


@pytest.mark.native("uses the build machine's compilers")
@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
@pytest.mark.parametrize("language", ["c -std=c89", "c++ -std=c++98", "c++ -std=c++20"])
def test_is_clean_in_every_dialect(xp, compiler, language):
    source = REPO / "test/programs/self_steering.c"
    driver = need("g++" if compiler == "gcc" and "++" in language else compiler)
    include = f"-I{REPO}/preload/include"
    xp.host(driver, "-O2", *STRICT, include, "-x", *language.split(), source, "-o", "app")
    assert xp.run("./app").stdout == ABSENT


@pytest.mark.parametrize("mode", ["stream", "profile"])
def test_fibres_that_were_under_way_keep_their_callers(xp, mode):
    program = xp.compile("late_fibres.c", "-funwind-tables")
    result = xp.run(program, f"mode={mode} file=a.xray", options="")
    assert (result.stdout, result.stderr) == ("OK\n", "")
    assert +xp.calls("a.xray") == {
        "main/schedule/resume": 29,
        "serve/wait_for_turn": 30,
        "serve/wait_for_turn/leaf": 30,
    }
    assert xp.json("info", "a.xray")["unmatched_exits"] == 0


def calls_of_work(xp, *files):
    return sum(count for path, count in xp.calls(*files).items() if path.endswith("work"))


def test_a_child_of_a_late_start_gets_its_file_and_can_steer(xp):
    program = xp.compile("steered_child.c", "-funwind-tables")
    result = xp.run(program, "filter=work file=first.%p.xray", options="")
    assert (result.stdout, result.stderr) == ("0 0\n", "")
    assert calls_of_work(xp, *xp.dir.glob("first.*.xray")) == 1
    assert calls_of_work(xp, "again.xray") == 1


def test_a_child_does_not_wait_for_a_loader_lock_that_nobody_will_release(xp):
    program = xp.compile("steered_child.c", "-funwind-tables")
    result = xp.run(program, "filter=work backtrace=work file=first.%p.xray", "lock", options="")
    assert result.stdout == "0 -1\n"
    assert "forked while another thread held the loader's lock" in result.stderr
    assert calls_of_work(xp, *xp.dir.glob("first.*.xray")) == 1
