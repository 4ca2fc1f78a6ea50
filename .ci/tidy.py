"""Runs clang-tidy on the given files, less those that have passed it with the very same inputs."""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
CONFIG = ROOT / ".clang-tidy"
# Release 22 skips system headers, where older ones spend two thirds of their time.
TIDY = "clang-tidy-22"
# GCC reports deprecated calls in the build; Clang would also report those inside libstdc++ 12's stable_sort.
COMPILER_FLAGS = ["-Wno-unknown-warning-option", "-Wno-deprecated-declarations", "-fno-caret-diagnostics"]


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def files_read_by(command: str) -> list[Path] | None:
    """As the build recorded them. None if it is behind, since a source may have come to include more."""
    words = shlex.split(command)
    target = words[words.index("-o") + 1]
    # A dry run leaves the log of dependencies alone, which calls side by side would otherwise both compact.
    heading, *lines = output_of("ninja", "-n", "-C", BUILD, "-t", "deps", target).strip().splitlines()
    if not heading.endswith("(VALID)"):
        return None
    files = [BUILD / line.strip() for line in lines]
    built = (BUILD / target).stat().st_mtime
    return files if all(file.exists() and file.stat().st_mtime <= built for file in files) else None


def fingerprint(commands: list[str], version: str) -> str | None:
    """Of all that the verdict on one source depends on, wherever the checkout lies."""
    parts = [version, digest(CONFIG), digest(Path(__file__))]
    for command in commands:
        if not (files := files_read_by(command)):
            return None
        parts += [command.replace(str(ROOT), ""), *map(digest, files)]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest() if commands else None


def main() -> None:
    database = json.loads((BUILD / "compile_commands.json").read_text())
    version = output_of(TIDY, "--version")
    passed = Path(output_of("ccache", "--get-config", "cache_dir").strip()) / "clang-tidy"
    passed.mkdir(parents=True, exist_ok=True)

    def is_clean(source: str) -> bool:
        commands = [entry["command"] for entry in database if Path(entry["file"]) == ROOT / source]
        key = fingerprint(commands, version)
        if key and (passed / key).exists():
            return True
        extra = [f"--extra-arg={flag}" for flag in COMPILER_FLAGS]
        clean = subprocess.call([TIDY, "-p", BUILD, f"--config-file={CONFIG}", "--quiet", *extra, ROOT / source]) == 0
        # A file may have been edited while it was being checked.
        if key and clean and key == fingerprint(commands, version):
            (passed / key).touch()
        return clean

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        sys.exit(not all(list(pool.map(is_clean, sys.argv[1:]))))


if __name__ == "__main__":
    main()
