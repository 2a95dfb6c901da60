"""emend, Qwen Code and Codex in turn, each reading 30 files for the same model: peers.py EMEND NODE_MODULES."""

import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import median

from harness.model import Model, Request, call, response, say
from harness.scratch import Scratch, resident_mib, source

FILES = 30
ROUNDS = 7
MEASURES = ["Process start to first request, ms", "Tool round trip, ms", "Resident memory, MiB", "First request, KB"]

QWEN_SETTINGS = {
    "general": {"enableAutoUpdate": False},
    "privacy": {"usageStatisticsEnabled": False},
    "security": {"auth": {"selectedType": "openai"}},
}
CODEX_SETTINGS = """
model = "scripted"
model_provider = "loopback"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
model_providers.loopback = {{ name = "loopback", base_url = "{origin}/v1", env_key = "OPENAI_API_KEY", wire_api = "responses" }}
"""


@dataclass
class Agent:
    name: str
    command: list[str]
    read: Callable[[int, Path], bytes]
    answer: bytes


def agents(emend: str, modules: Path) -> list[Agent]:
    def read_file(number: int, path: Path) -> bytes:
        return call(number, "read_file", {"file_path": str(path)})

    def cat(number: int, path: Path) -> bytes:
        arguments = json.dumps({"cmd": f"cat {path}", "login": False})
        return response({"type": "function_call", "call_id": f"call_{number}", "name": "exec_command", "arguments": arguments})

    qwen = modules / "@qwen-code/qwen-code/cli-entry.js"
    # The program itself, without the Node.js script that npm puts in front of it.
    codex = next(path for path in modules.glob("@openai/codex-*/vendor/**/codex") if path.is_file())
    message = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    return [
        Agent("emend", [emend, "run", "--mode", "yolo", "go"], read_file, say("Done.")),
        Agent("Qwen Code", ["node", str(qwen), "--approval-mode", "yolo", "-p", "go"], read_file, say("Done.")),
        Agent("Codex", [str(codex), "exec", "--json", "-s", "danger-full-access", "go"], cat, response(message)),
    ]


def measure(agent: Agent, scratch: Scratch) -> list[float]:
    replies = [agent.read(at, scratch.write(f"src/file_{at}.rs", source(50, at))) for at in range(FILES)]
    memory: list[float] = []

    def script(_: Request) -> bytes:
        if replies:
            return replies.pop(0)
        memory.append(resident_mib(process.pid))
        return agent.answer

    model = Model(script)
    scratch.write("../.codex/config.toml", CODEX_SETTINGS.format(origin=model.origin))
    started = time.perf_counter()
    process = scratch.start(agent.command, model)
    scratch.finish(process)
    requests = model.requests[: FILES + 1]
    if not all(b"marker_%d_4" % at in requests[-1].body for at in range(FILES)):
        raise SystemExit(f"{agent.name} did not send the text of every file")
    gaps = [after.arrived - before.answered for before, after in pairwise(requests)]
    return [(requests[0].arrived - started) * 1000, median(gaps) * 1000, memory[0], len(requests[0].body) / 1000]


def main() -> None:
    contenders = agents(str(Path(sys.argv[1]).resolve()), Path(sys.argv[2]).resolve())
    scratches = [Scratch() for _ in contenders]
    scratches[1].write("../.qwen/settings.json", json.dumps(QWEN_SETTINGS))
    # The first round fills caches, and does not count.
    rounds = [list(map(measure, contenders, scratches)) for _ in range(ROUNDS + 1)][1:]
    print("| | emend | Qwen Code | Codex |\n|---|---|---|---|")
    for row, name in enumerate(MEASURES):
        own, *others = (median(each[column][row] for each in rounds) for column in range(len(contenders)))
        print(f"| {name} | {own:.3g} | {' | '.join(f'{other:,.1f} ({other / own:.1f} times)' for other in others)} |")


if __name__ == "__main__":
    main()
