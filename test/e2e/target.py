"""The build under test, and a caching compiler for programs that run on it."""

import configparser
import fcntl
import hashlib
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

REPO = Path(__file__).resolve().parents[2]
SOURCE_DIRS = [REPO / "test/programs", REPO / "test/cases"]
INCLUDE_DIRS = [*SOURCE_DIRS, REPO / "preload/include"]
TRIPLES = {"aarch64": "aarch64-linux-gnu", "arm": "arm-linux-gnueabihf"}
CLANG_VERSIONS = (22, 19, 14)
SLED_FLAGS = ["-fxray-instrument", "-fxray-instruction-threshold=1"]


class Missing(Exception):
    """Something a test needs is not on this machine. The test is skipped with this message."""


def need(program: str) -> str:
    path = shutil.which(program)
    if not path:
        raise Missing(f"{program} is not installed")
    return path


def newest_clang() -> int:
    for version in CLANG_VERSIONS:
        if shutil.which(f"clang-{version}"):
            return version
    raise Missing("none of clang-22, clang-19 and clang-14 is installed")


def find_source(source: str | Path) -> Path:
    for directory in SOURCE_DIRS:
        if (directory / source).exists():
            return directory / source
    raise FileNotFoundError(f"{source} is in neither test/programs nor test/cases")


@dataclass(frozen=True)
class Target:
    build: Path
    cpu: str
    sysroot: str
    emulator: list[str]
    sanitized: bool
    library: Path
    tool: Path

    @staticmethod
    def of_build(build: Path) -> "Target":
        build = build.resolve()
        parser = configparser.ConfigParser(interpolation=None)
        parser.read_string((build / "test/target.ini").read_text())
        ini = parser["target"]
        return Target(
            build=build,
            cpu=ini["cpu"],
            sysroot=ini["sysroot"],
            emulator=[word for word in ini["emulator"].split(";") if word],
            sanitized=ini.getboolean("sanitized", False),
            library=Path(ini["library"]),
            tool=Path(ini["tool"]),
        )

    def compile(
        self,
        source: str | Path,
        *flags: str | Path,
        name: str | None = None,
        clang: int | None = None,
        sleds: bool = True,
        runtime: bool = False,
        shared: bool = False,
    ) -> Path:
        """Build at -O2, every function with sleds. Later flags win; runtime links LLVM's.

        The result lies in a cache that tests share: copy it before changing it.
        """
        path = find_source(source)
        clang = clang or newest_clang()
        driver = "clang++" if path.suffix == ".cpp" else "clang"
        command = [need(f"{driver}-{clang}"), "-O2", "-pthread"]
        command += [f"-I{directory}" for directory in INCLUDE_DIRS]
        if self.emulator:
            command += [f"--target={TRIPLES[self.cpu]}", f"--sysroot={self.sysroot or '/'}"]
            command += ["-fuse-ld=lld", "-Wno-unused-command-line-argument"]
        if sleds:
            command += SLED_FLAGS
        if sleds and not runtime:
            command += ["-fnoxray-link-deps" if clang < 17 else "-fno-xray-link-deps"]
        if shared:
            command += ["-shared", "-fPIC"]
        command += [str(path), *map(str, flags)]
        return self._cached(command, name or path.stem + (".so" if shared else ""))

    def _cached(self, command: list[str], name: str) -> Path:
        inputs = [Path(word) for word in command[1:] if word[0] == "/" and Path(word).is_file()]
        inputs += sorted(header for folder in INCLUDE_DIRS for header in folder.rglob("*.h"))
        key = hashlib.sha256(repr([name, command]).encode())
        for path in inputs:
            key.update(path.read_bytes())

        directory = self.build / "test/cache" / key.hexdigest()[:16]
        directory.mkdir(parents=True, exist_ok=True)
        with open(directory / ".lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (directory / name).exists():
                subprocess.run([*command, "-o", directory / name], check=True)
        return directory / name
