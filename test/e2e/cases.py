"""Runs the programs of test/cases against their header comments. See docs/development.md."""

import re
import shlex
import shutil
from collections import Counter, defaultdict
from fnmatch import fnmatchcase

import pytest
from target import REPO, Target

SKIP_STATUS = 77
HOW = "ALSO|CLANG|CPUS|FLAGS|LIBRARIES|NATIVE|OPTIONS|PLUGINS|QEMU"
WHAT = "EXPECT|LOST|OPEN|PROCESSES|STDERR|UNWOUND"
LINE = re.compile(rf"({HOW}|{WHAT})(?:\[(.+?)\])? (.*)")


def parse(lines, conditions):
    """{keyword: [text, ...]} of the lines that apply."""
    header = defaultdict(list)
    for line in lines:
        match = LINE.fullmatch(line.lstrip(" */").rstrip())
        if match and (not match[2] or conditions & set(match[2].split(","))):
            header[match[1]].append(match[3])
    return header


def runs_of(source, target, mode="mode=stream"):
    conditions = {target.cpu, target.size("full", "reduced", mode)}
    lines = source.read_text().split("*/")[0].splitlines()
    yield pytest.param(source, parse(lines, conditions), id=source.stem)
    for also in parse(lines, conditions)["ALSO"]:
        header = parse(lines + also.split(";"), conditions)
        yield pytest.param(source, header, id=f"{source.stem}, {also}")


def pytest_generate_tests(metafunc):
    sources = sorted((REPO / "test/cases").glob(metafunc.config.getoption("case") + ".c*"))
    runs = [run for path in sources for run in runs_of(path, Target.under_test())]
    metafunc.parametrize("source, header", runs)


def words(header, keyword):
    return shlex.split(" ".join(header[keyword]))


def within(count, wanted):
    low, _, high = wanted.partition("..")
    return int(low) <= count <= int(high or low)


def build(xp, source, header):
    flags = words(header, "FLAGS")
    clang = int(header["CLANG"][-1]) if header["CLANG"] else None

    def shared_object(name):
        define = f"-DPLUGIN={name}"
        return xp.compile(source, *flags, define, name=f"{name}.so", clang=clang, shared=True)

    (xp.dir / "plugins").mkdir()
    for name in words(header, "PLUGINS"):
        shutil.copy(shared_object(name), xp.dir / "plugins")
    libraries = map(shared_object, words(header, "LIBRARIES"))
    # Natively, clang links LLVM's runtime in unless told not to, so most programs have it.
    return xp.compile(source, *flags, *libraries, clang=clang, runtime=not xp.emulated)


def differences(calls, expectations):
    wanted = dict(line.rsplit(None, 1) for line in expectations)
    found = Counter()
    for path, count in calls.items():
        anywhere = "~" + path.rsplit("/", 1)[-1]
        found[anywhere if path not in wanted and anywhere in wanted else path] += count
    return [
        f"{path}: {found[path]} calls, expected {wanted.get(path, 0)}"
        for path in sorted({*wanted, *found})
        if not within(found[path], wanted.get(path, "0"))
    ]


def test_case(xp, source, header):
    assert header["EXPECT"], "the header has no EXPECT line"
    if header["CPUS"] and xp.cpu not in words(header, "CPUS"):
        pytest.skip(f"{source.name} is only for {header['CPUS'][0]}")
    if header["NATIVE"] and xp.emulated:
        pytest.skip(f"{source.name} cannot run under emulation: {header['NATIVE'][0]}")

    program = build(xp, source, header)
    how = {"qemu": words(header, "QEMU"), "reexec": True}
    untraced = xp.run(program, status=None, **how)
    if untraced.returncode == SKIP_STATUS:
        pytest.skip(f"{source.name}: {untraced.stdout.strip()}")
    assert (untraced.returncode, untraced.stdout[-3:]) == (0, "OK\n"), "fails even untraced"

    traced = xp.trace(program, options=" ".join(header["OPTIONS"]), **how)
    assert traced.stdout == untraced.stdout
    for pattern in header["STDERR"]:
        assert re.search(pattern, traced.stderr)
    if not header["STDERR"]:
        assert traced.stderr == untraced.stderr

    assert traced.files, "no trace was written"
    wrong = differences(xp.calls(*traced.files), header["EXPECT"])
    assert not wrong, "\n".join(wrong[:40])

    info = xp.json("info", *traced.files)
    assert info["unmatched_exits"] == 0
    assert within(info["lost_events"], (header["LOST"] or ["0"])[-1])

    rows = xp.csv("report", "--by", "thread", *traced.files)
    for wanted in header["PROCESSES"]:
        assert within(len({row["pid"] for row in rows}), wanted)
    for ending in ("OPEN", "UNWOUND"):
        for glob, wanted in map(str.split, header[ending]):
            count = sum(
                int(row[ending.lower()]) for row in rows if fnmatchcase(row["function"], glob)
            )
            assert within(count, wanted), f"{ending} {glob}: {count} calls, expected {wanted}"
