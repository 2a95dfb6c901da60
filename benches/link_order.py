"""Prints a linker script that gathers the functions that a server calls, idle and then at work: link_order.py UNSTRIPPED_EMEND."""

import re
import subprocess
import sys
from bisect import bisect_left
from itertools import accumulate
from pathlib import Path

from harness.editor import Editor, cursor
from harness.model import Model, call, in_order
from harness.scratch import Scratch, source

SPARE_BYTES = 100
"""How much unused code a pattern may take in, for being shorter."""


def stem(symbol: str) -> str:
    """Without the hashes, which differ with the compiler and with the way that emend is installed."""
    return re.sub(r"Cs[0-9A-Za-z]{9,11}_", "Cs*_", re.sub(r"(?<=17h)[0-9a-f]{16}E.*|\.llvm\.\d+", "", symbol))


def functions(emend: str) -> list[tuple[str, int]]:
    table = subprocess.run(["nm", "--print-size", emend], check=True, capture_output=True, text=True).stdout
    return [(stem(name), int(size, 16)) for size, name in re.findall(r"(?m)^\w+ (\w+) [tTW] (.+)$", table)]


def called(emend: str, is_working: bool) -> set[str]:
    scratch = Scratch()
    trace = scratch.home / "trace"
    options = f"--tool=callgrind --demangle=no --compress-strings=no --callgrind-out-file={trace}"
    traced = scratch.write("../traced", f'#!/bin/sh\nexec valgrind {options} "{emend}" "$@"\n')
    traced.chmod(0o755)
    calls = [call(1, "grep_search", {"pattern": "marker"}), call(2, "read_file", {"file_path": "a.rs"})]
    editor = Editor(str(traced), scratch, Model(in_order(calls)))
    uri = editor.open("a.rs", source(1_000))
    editor.write(b"".join(editor.keystroke(uri, line) for line in range(1_000)))
    editor.catch_up(uri)
    if is_working:
        editor.request("textDocument/codeAction", {"textDocument": {"uri": uri}, "range": cursor(2), "context": {"diagnostics": []}})
        editor.prompt()
        editor.wait_for_run()
    editor.close()
    return {stem(name) for name in re.findall(r"(?m)^fn=([^'\n]+)", trace.read_text())}


def patterns(every: list[tuple[str, int]], used: set[str]) -> list[str]:
    unused = sorted(function for function in every if function[0] not in used)
    before = [0, *accumulate(size for _, size in unused)]

    def shortest(name: str) -> str:
        for start in (name[:length] for length in range(1, len(name))):
            if before[bisect_left(unused, (start + "~", 0))] - before[bisect_left(unused, (start, 0))] <= SPARE_BYTES:
                return start
        return name

    return sorted({shortest(name) for name, _ in every if name in used})


def main() -> None:
    emend = str(Path(sys.argv[1]).resolve())
    left = functions(emend)
    print("/* Made by `scripts/bench order`. A line that no longer matches does no harm. */\nSECTIONS {")
    for section in ["idle", "working"]:
        used = called(emend, section == "working")
        print(f".text.{section} : {{", *(f"*(.text*.{pattern}*)" for pattern in patterns(left, used)), "}", sep="\n")
        left = [function for function in left if function[0] not in used]
    print("} INSERT BEFORE .text;")


if __name__ == "__main__":
    main()
