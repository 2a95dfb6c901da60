"""A home folder with a project in it, and what Linux says about the processes that run there."""

import os
import subprocess
import tempfile
from pathlib import Path

from .model import Model


class Scratch:
    def __init__(self) -> None:
        self.folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.home = Path(self.folder.name).resolve()
        self.root = self.home / "project"
        subprocess.run(["git", "init", "--quiet", self.root], check=True)

    def write(self, name: str, text: str) -> Path:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def start(self, command: list[str], model: Model, stdin: int = subprocess.DEVNULL) -> subprocess.Popen[bytes]:
        variables = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "OPENAI_BASE_URL": f"{model.origin}/v1",
            "OPENAI_API_KEY": "sk-scripted",
            "OPENAI_MODEL": "scripted",
            # Whatever else a program tries to reach, it stays on loopback.
            "HTTPS_PROXY": model.origin,
            "NO_PROXY": "127.0.0.1",
        }
        with open(self.home / "stderr", "wb") as log:
            return subprocess.Popen(command, cwd=self.root, env=variables, stdin=stdin, stdout=subprocess.PIPE, stderr=log)

    def finish(self, process: subprocess.Popen[bytes]) -> None:
        process.communicate(timeout=300)
        if process.returncode != 0:
            raise SystemExit(f"{process.args!r} failed:\n{(self.home / 'stderr').read_text()[-2000:]}")


def source(lines: int, tag: int = 0) -> str:
    """Rust, in functions of ten lines."""
    body = "".join(f'    let value_{at} = compute("item {at}", offset + {at});\n' for at in range(6))
    return "".join(f"fn marker_{tag}_{at}(offset: u32) -> u32 {{\n{body}    value_5\n}}\n\n" for at in range(lines // 10))


def status(task: Path, field: str) -> int:
    lines = (task / "status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))


def threads(process: int) -> list[Path]:
    return list(Path(f"/proc/{process}/task").iterdir())


def resident_mib(process: int) -> float:
    """With its descendants."""
    try:
        children = [int(child) for task in threads(process) for child in (task / "children").read_text().split()]
        return status(Path(f"/proc/{process}"), "VmRSS") / 1024 + sum(map(resident_mib, children))
    except (FileNotFoundError, ProcessLookupError):
        return 0.0


def wake_ups(process: int) -> int:
    fields = ["voluntary_ctxt_switches", "nonvoluntary_ctxt_switches"]
    return sum(status(task, field) for task in threads(process) for field in fields)
