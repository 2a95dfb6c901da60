"""An editor that only sends messages and waits for answers."""

import json
import subprocess
from typing import Any, BinaryIO, cast

from .model import Json, Model, content_length
from .scratch import Scratch


def frame(message: Json) -> bytes:
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    return b"Content-Length: %d\r\n\r\n%b" % (len(body), body)


class Editor:
    def __init__(self, program: str, scratch: Scratch, model: Model, command: str = "lsp") -> None:
        self.scratch = scratch
        self.process = scratch.start([program, command], model, subprocess.PIPE)
        self.input, self.output = cast(BinaryIO, self.process.stdin), cast(BinaryIO, self.process.stdout)
        self.last_id = 0
        self.version = 0
        capabilities = {"window": {"workDoneProgress": True}}
        self.request("initialize", {"rootUri": scratch.root.as_uri(), "capabilities": capabilities})
        self.notify("initialized", {})

    def write(self, data: bytes) -> None:
        self.input.write(data)
        self.input.flush()

    def notify(self, method: str, params: Json) -> None:
        self.write(frame({"method": method, "params": params}))

    def read(self) -> Json:
        message: Json = json.loads(self.output.read(content_length(self.output)))
        if "method" in message and "id" in message:
            self.write(frame({"id": message["id"], "result": None}))
        return message

    def request(self, method: str, params: Json) -> Any:
        self.last_id += 1
        self.write(frame({"id": self.last_id, "method": method, "params": params}))
        while True:
            message = self.read()
            if "method" not in message and message["id"] == self.last_id:
                return message["result"]

    def open(self, name: str, text: str, language: str = "") -> str:
        uri = self.scratch.write(name, text).as_uri()
        self.notify("textDocument/didOpen", {"textDocument": {"uri": uri, "languageId": language, "version": 0, "text": text}})
        return uri

    def keystroke(self, uri: str, line: int) -> bytes:
        """The message for a space at the line's end, to be written later."""
        self.version += 1
        changes = [{"range": cursor(line, 1_000), "text": " "}]
        params = {"textDocument": {"uri": uri, "version": self.version}, "contentChanges": changes}
        return frame({"method": "textDocument/didChange", "params": params})

    def replace(self, uri: str, line: int, column: int, length: int, text: str) -> None:
        self.version += 1
        span = {"start": cursor(line, column)["start"], "end": cursor(line, column + length)["start"]}
        document = {"uri": uri, "version": self.version}
        self.notify("textDocument/didChange", {"textDocument": document, "contentChanges": [{"range": span, "text": text}]})

    def catch_up(self, uri: str) -> None:
        """Messages are handled in order, so any answer shows that all before it is done."""
        self.request("textDocument/hover", {"textDocument": {"uri": uri}, "position": cursor(0)["start"]})

    def prompt(self) -> None:
        self.request("workspace/executeCommand", {"command": "emend.prompt", "arguments": ["go"]})

    def wait_for_run(self) -> None:
        while self.read().get("params", {}).get("value", {}).get("kind") != "end":
            pass

    def close(self) -> None:
        self.scratch.finish(self.process)


def cursor(line: int, character: int = 0) -> Json:
    position = {"line": line, "character": character}
    return {"start": position, "end": position}
