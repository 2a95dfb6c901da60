"""What emend costs an editor, and how that grows: costs.py EMEND [PART...]."""

import json
import random
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import cycle, islice, pairwise
from pathlib import Path
from statistics import median, quantiles

from harness.editor import Editor, cursor
from harness.model import Json, Model, Request, call, delta, in_order, say
from harness.scratch import Scratch, resident_mib, source, status, wake_ups

EMEND = str(Path(sys.argv[1]).resolve())
LINES = 100_000
Rows = Iterator[tuple[str, str]]


def timed(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def start() -> Rows:
    scratch, model, times = Scratch(), Model(in_order([])), []
    for _ in range(31):
        started = time.perf_counter()
        editor = Editor(EMEND, scratch, model)
        times.append(time.perf_counter() - started)
        editor.close()
    yield "Process start to the answer to `initialize`", f"{median(times) * 1000:.1f} ms"


def idle() -> Rows:
    editor = Editor(EMEND, Scratch(), Model(in_order([])))
    editor.catch_up(editor.open("a.rs", source(1_000)))
    for name in ["Idle, with one file open", "Idle, after a run"]:
        # Worker threads end some seconds after their last job.
        time.sleep(12)
        before = wake_ups(editor.process.pid)
        time.sleep(10)
        woken = wake_ups(editor.process.pid) - before
        own = status(Path(f"/proc/{editor.process.pid}"), "RssAnon") / 1024
        yield name, f"{resident_mib(editor.process.pid):.1f} MiB resident, of which {own:.1f} are its own; {woken} wake-ups in 10 s"
        editor.prompt()
        editor.wait_for_run()
    editor.close()


def typing() -> Rows:
    for buffers in [1, 100, 1_000]:
        editor, lines = Editor(EMEND, Scratch(), Model(in_order([]))), random.Random(1)
        for at in range(buffers - 1):
            editor.open(f"small_{at}.rs", source(100))
        uri, times = editor.open("large.rs", source(LINES)), []
        editor.catch_up(uri)
        for _ in range(11):
            burst = b"".join(editor.keystroke(uri, lines.randrange(LINES)) for _ in range(2_000))
            times.append((timed(editor.write, burst) + timed(editor.catch_up, uri)) / 2_000)
        yield f"A keystroke in {LINES:,} lines; open buffers: {buffers:,}", f"{median(times) * 1e6:.1f} µs"
        editor.close()


def joined(files: Iterable[Path]) -> str:
    lines = [line for file in sorted(files) for line in file.read_text().splitlines(keepends=True)]
    return "".join(islice(cycle(lines), LINES))


def actions() -> Rows:
    for name, file, text in [
        ("emend's own Rust", "large.rs", joined(Path(__file__).parents[1].glob("src/**/*.rs"))),
        ("Python's standard library", "large.py", joined(Path(random.__file__).parent.glob("*.py"))),
    ]:
        times = action_times(file, text)
        figure = f"{median(times):.2f} ms; 99th percentile {quantiles(times, n=100)[98]:.2f} ms; longest {max(times):.1f} ms"
        yield f"Code actions in {LINES:,} lines of {name}, while a reply streams", figure


def action_times(file: str, text: str) -> list[float]:
    streaming, done = threading.Event(), threading.Event()

    def stream(_: Request) -> Iterator[bytes]:
        words = random.Random(1)
        while not done.wait(0.005):
            yield delta({"content": "".join(words.choices("abcdefghijklmnop", k=5)) + words.choice("       \n")})
            streaming.set()
        yield say("")

    editor, lines, times = Editor(EMEND, Scratch(), Model(stream)), random.Random(1), []
    uri, functions = editor.open(file, text), 0
    editor.prompt()
    streaming.wait()
    for _ in range(300):
        line = lines.randrange(LINES)
        editor.write(editor.keystroke(uri, line))
        params = {"textDocument": {"uri": uri}, "range": cursor(line), "context": {"diagnostics": []}}
        started = time.perf_counter()
        found = json.dumps(editor.request("textDocument/codeAction", params))
        times.append((time.perf_counter() - started) * 1000)
        functions += "Explain `" in found
        if "Cancel the run" not in found:
            raise SystemExit(f"The actions lack the run: {found}")
    done.set()
    editor.close()
    if functions < len(times) / 2:
        raise SystemExit(f"Only {functions} of the cursors were found to be in a function")
    return times


def next_edits() -> Rows:
    rust = joined(Path(__file__).parents[1].glob("src/**/*.rs")).splitlines(keepends=True)
    for count in [10_000, 100_000]:
        editor, lines, choice = Editor(EMEND, Scratch(), Model(in_order([]))), rust[:count], random.Random(1)
        uri, offers = editor.open("large.rs", "".join(lines)), 0
        times: list[float] = []
        while len(times) < 1_000:
            # A word that a random line has is changed there, and in the next two lines that have it.
            first = choice.randrange(count)
            for word in re.findall(r"\b[a-z_]{4,}\b", lines[first])[:1]:
                new = choice.choice([f"{word}_new", f"wrap({word})", f"{word}, extra"])
                places = (at for at in range(first, count) if lines[at].isascii() and re.search(rf"\b{word}\b", lines[at]))
                for line in list(islice(places, 3)):
                    before, after = re.split(rf"\b{word}\b", lines[line], maxsplit=1)
                    lines[line] = before + new + after
                    editor.replace(uri, line, len(before), len(word), new)
                    editor.catch_up(uri)
                    started = time.perf_counter()
                    offers += len(editor.request("textDocument/copilotInlineEdit", {"textDocument": {"uri": uri}})["edits"])
                    times.append((time.perf_counter() - started) * 1000)
        editor.close()
        if offers < len(times) / 10:
            raise SystemExit(f"Only {offers} of the edits led to an offer")
        yield f"A next edit in {count:,} lines", f"{median(times):.1f} ms; 99th percentile {quantiles(times, n=100)[98]:.1f} ms"


def ghost_text() -> Rows:
    for count in [10_000, 100_000]:
        scratch, model = Scratch(), Model(in_order([]))
        table = f"provider = 'llama.cpp', baseUrl = '{model.origin}'"
        scratch.write("../.config/emend/config.toml", f"completion.model = 'a'\nmodels.a = {{ {table} }}\n")
        editor = Editor(EMEND, scratch, model)
        for at in range(8):
            editor.open(f"other_{at}.rs", source(300, at))
        uri = editor.open("large.rs", source(count))
        times: list[float] = []
        for at in range(300):
            line = count // 2 + at // 10
            editor.replace(uri, line, 1_000, 0, "x")
            editor.catch_up(uri)
            params = {"textDocument": {"uri": uri}, "position": cursor(line, 1_000)["start"]}
            for _ in ["asked", "cached"]:
                started = time.perf_counter()
                if not editor.request("textDocument/inlineCompletion", params)["items"]:
                    raise SystemExit("There was no ghost text")
                times.append((time.perf_counter() - started) * 1000)
        editor.close()
        yield f"Ghost text in {count:,} lines", f"{median(times[0::2]):.2f} ms; {median(times[1::2]):.2f} ms from the cache"


def marks() -> Rows:
    for count in [500, 5_000]:
        scratch, lines = Scratch(), random.Random(1)
        file = scratch.write("large.rs", source(20 * count))
        scratch.write("../.config/emend/config.toml", "mode = 'yolo'\n")
        command = "sed -i '1~20s|$| // changed|' large.rs"
        editor = Editor(EMEND, scratch, Model(in_order([call(0, "run_shell_command", {"command": command})])))
        editor.prompt()
        editor.wait_for_run()
        uri = editor.open(file.name, file.read_text())
        last = last_mark(editor, count, 0)
        answered, moved = [], []
        for _ in range(100):
            # A new line between two marks moves all those below it.
            started = time.perf_counter()
            editor.replace(uri, 20 * lines.randrange(count // 2) + 10, 1_000, 0, "\n")
            editor.catch_up(uri)
            answered.append((time.perf_counter() - started) * 1000)
            last = last_mark(editor, count, last + 1)
            moved.append((time.perf_counter() - started) * 1000)
        editor.close()
        figure = f"{median(answered):.2f} ms to the next answer, {median(moved):.1f} ms until the marks have moved"
        yield f"A new line among {count:,} marks in {20 * count:,} lines", figure


def last_mark(editor: Editor, count: int, at_least: int) -> int:
    """Waits for about that many marks, of which the last is on that line or below, and returns its line."""
    while True:
        found = editor.read().get("params", {}).get("diagnostics", [])
        lines = [mark["range"]["start"]["line"] for mark in found if mark["code"] == "change"]
        if len(lines) > 0.9 * count and max(lines) >= at_least:
            return int(max(lines))


def diagnostics() -> Rows:
    for count in [1_000, 10_000]:
        text = "total: int = 0\n" + "".join(f"def add_{at}(value: int) -> int:\n    return value + {at}\n" for at in range(count // 2))
        values = ["0", *(f"'{at}'" for at in range(40))]
        changes = [{"file_path": "a.py", "old_string": f"int = {old}\n", "new_string": f"int = {new}\n"} for old, new in pairwise(values)]
        replies = [call(0, "read_file", {"file_path": "a.py"}), *(call(at + 1, "edit", change) for at, change in enumerate(changes))]
        turn = {}
        for name, setting in [("alone", "detectLanguageServers = false"), ("checked", "languageServers.ty = {}")]:
            scratch = Scratch()
            scratch.write("a.py", text)
            gaps, request = round_trips(scratch, replies, f"mode = 'auto-edit'\n{setting}\n")
            if request.count(b"New diagnostics") != len(changes) * (name == "checked"):
                raise SystemExit("The model was not told of each error once")
            turn[name] = median(gaps[2:])
        own = ty_time(text, values)
        share = turn["checked"] - turn["alone"] - own
        figures = f"{turn['checked']:.1f} ms: {turn['alone']:.1f} for the edit, {own:.1f} for ty, {share:.1f} more"
        yield f"From an edit to a request with its diagnostics, in {count:,} lines", figures


def ty_time(text: str, values: list[str]) -> float:
    """The median time that ty takes to check each value in the first line, in ms, when it is asked directly."""
    editor, times = Editor("ty", Scratch(), Model(in_order([])), "server"), []
    uri = editor.open("a.py", text, "python")
    for old, new in pairwise(values):
        started = time.perf_counter()
        editor.replace(uri, 0, len("total: int = "), len(old), new)
        if not editor.request("textDocument/diagnostic", {"textDocument": {"uri": uri}})["items"]:
            raise SystemExit("ty found no error")
        times.append((time.perf_counter() - started) * 1000)
    editor.process.kill()
    return median(times[1:])


def round_trips(scratch: Scratch, replies: list[bytes], settings: str = "") -> tuple[list[float], bytes]:
    """The time from each reply to the next request, in ms, and the last request."""
    scratch.write("../.config/emend/config.toml", settings + "model = { maxTurns = 10000, contextWindow = 100000000 }\n")
    model = Model(in_order(replies))
    scratch.finish(scratch.start([EMEND, "run", "go"], model))
    requests = model.requests
    gaps = [(requests[at + 1].arrived - requests[at].answered) * 1000 for at in range(len(replies))]
    return gaps, requests[len(replies)].body


def search() -> Rows:
    for files in [5_000, 50_000]:
        scratch, own, ripgreps = Scratch(), [], []
        for at in range(files):
            scratch.write(f"crate_{at // 500}/module_{at // 20}/file_{at}.rs", source(200, at))
        for at in range(9):
            pattern = rf"fn \w+_{4_000 + at}_7\("
            gaps, request = round_trips(scratch, [call(0, "grep_search", {"pattern": pattern})])
            if b"file_%d.rs:71:" % (4_000 + at) not in request:
                raise SystemExit("grep_search did not find the line")
            started = time.perf_counter()
            subprocess.run(["rg", "--smart-case", "-n", pattern, "."], cwd=scratch.root, check=True, capture_output=True)
            ripgreps.append((time.perf_counter() - started) * 1000)
            own.append(gaps[0])
        yield f"`grep_search` in {files:,} files", f"{median(own):.0f} ms, {median(own) / median(ripgreps):.2f} times ripgrep"


def turns() -> Rows:
    for count in [30, 300]:
        scratch = Scratch()
        files = [scratch.write(f"file_{at}.rs", source(50, at)) for at in range(count)]
        gaps, request = round_trips(scratch, [call(at, "read_file", {"file_path": file.name}) for at, file in enumerate(files)])
        yield f"A round trip near turn {count}, with a request of {len(request) // 1000} KB", f"{median(gaps[-9:]):.2f} ms"


def entries() -> Iterator[Json]:
    spent = {"inputTokens": 1, "outputTokens": 1, "cacheReadTokens": 0, "cacheWriteTokens": 0, "cost": None, "hasUnpricedUsage": True}
    for at in range(sys.maxsize):
        read = {"id": f"call_{at}", "name": "read_file", "arguments": json.dumps({"file_path": f"file_{at}.rs"})}
        yield {"type": "prompt", "typed": f"Explain {at}", "content": [{"text": f"Explain {at}"}]}
        yield {"type": "reply", "parts": [{"call": read}], "spent": spent}
        content = [{"text": source(50, at)}]
        yield {"type": "result", "callId": read["id"], "content": content, "isError": False, "title": "Read", "status": "done"}
        yield {"type": "reply", "parts": [{"text": f"It computes {at}."}], "spent": spent}


def resume() -> Rows:
    for count in [1_000, 10_000]:
        scratch, times = Scratch(), []
        round_trips(scratch, [])
        file = next(scratch.home.glob(".local/state/emend/conversations/*/*.jsonl"))
        text = file.read_text().splitlines(keepends=True)[0]
        for number, entry in zip(range(2, count + 2), entries(), strict=False):
            text += json.dumps({"version": 1, "id": number, "parent": number - 1, "time": "2026-01-01T10:00:00.000Z", **entry}) + "\n"
        for _ in range(9):
            file.write_text(text)
            model, started = Model(in_order([])), time.perf_counter()
            scratch.finish(scratch.start([EMEND, "run", "--continue", "go"], model))
            if model.requests[0].body.count(b"It computes") != count // 4:
                raise SystemExit("The request does not hold the whole conversation")
            times.append((model.requests[0].arrived - started) * 1000)
        yield f"Process start to first request, resuming {count:,} records ({len(text) / 1e6:.1f} MB)", f"{median(times):.0f} ms"


def checkpoints() -> Rows:
    for count in [10_000, 100_000]:
        scratch = Scratch()
        for at in range(count):
            scratch.write(f"package_{at // 3_000}/module_{at // 30}/file_{at}.rs", source(50, at))
        git = ["git", "-C", str(scratch.root), "-c", "user.name=a", "-c", "user.email=a@example.invalid", "-c", "gc.auto=0"]
        for words in [["add", "--all"], ["commit", "--quiet", "--message=all"], ["gc", "--quiet"]]:
            subprocess.run([*git, *words], check=True)
        first = checkpoint_times(scratch, 1)[0]
        # A store is packed after its first checkpoint, which is not part of the cost of later ones.
        store = next(scratch.home.glob(".local/state/emend/checkpoints/*"))
        while not (store / "pruned").exists():
            time.sleep(1)
            checkpoint_times(scratch, 1, pause=30)
        times = checkpoint_times(scratch, 15)
        statuses = [timed(subprocess.check_output, [*git, "status", "--porcelain"]) for _ in range(15)]
        figures = f"{median(times[0::2]):.0f} ms before a command, {median(times[1::2]):.0f} after one that changed a file"
        yield f"A checkpoint of {count:,} files", f"{figures}; `git status` {median(statuses) * 1000:.0f}; the first {first / 1000:.1f} s"


def checkpoint_times(scratch: Scratch, commands: int, pause: int = 0) -> list[int]:
    """Runs that many commands, and returns the milliseconds that the log gives for each checkpoint."""
    lines = [f"echo {at} >> package_0/module_0/file_0.rs" for at in range(commands)] + [f"sleep {pause}"] * bool(pause)
    model = Model(in_order([call(at, "run_shell_command", {"command": line}) for at, line in enumerate(lines)]))
    scratch.finish(scratch.start([EMEND, "run", "--mode", "yolo", "go"], model))
    log = "".join(file.read_text() for file in sorted(scratch.home.glob(".local/state/emend/log*/*")))
    return [int(found) for found in re.findall(r"took a checkpoint.* ms=(\d+)", log)[-2 * commands :]]


def main() -> None:
    print("| | |\n|---|---|")
    for part in [start, idle, typing, next_edits, ghost_text, marks, diagnostics, actions, search, turns, resume, checkpoints]:
        if part.__name__ in (sys.argv[2:] or [part.__name__]):
            for name, figure in part():
                print(f"| {name} | {figure} |", flush=True)


if __name__ == "__main__":
    main()
