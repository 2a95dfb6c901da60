"""A model on loopback that notes when requests come, and spends as little time of its own as it can."""

import json
import socket
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, BinaryIO

Json = dict[str, Any]
STREAM_HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
INFILL = b'HTTP/1.1 200 OK\r\ncontent-length: 23\r\n\r\n{"content": "total(a)"}'
NOT_FOUND = b"HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\n\r\n"


@dataclass
class Request:
    body: bytes
    arrived: float
    """When its last byte was read."""
    answered: float = 0.0
    """Just before the last piece of its reply was written."""


Script = Callable[[Request], bytes | Iterable[bytes]]
"""Gives the whole stream, or its pieces."""


class Model:
    def __init__(self, script: Script) -> None:
        self.script = script
        self.requests: list[Request] = []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.origin = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self) -> None:
        while True:
            connection, _ = self.listener.accept()
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self.serve, args=(connection,), daemon=True).start()

    def serve(self, connection: socket.socket) -> None:
        with connection, connection.makefile("rb") as reader, suppress(ConnectionError):
            while first_line := reader.readline():
                request = Request(reader.read(content_length(reader)), time.perf_counter())
                if first_line.startswith((b"POST /v1/chat/completions", b"POST /v1/responses")):
                    self.requests.append(request)
                    self.answer(request, connection)
                else:
                    connection.sendall(INFILL if first_line.startswith(b"POST /infill") else NOT_FOUND)

    def answer(self, request: Request, connection: socket.socket) -> None:
        reply, unsent = self.script(request), STREAM_HEAD
        if isinstance(reply, bytes):
            unsent += chunk(reply)
        else:
            for piece in reply:
                connection.sendall(unsent + chunk(piece))
                unsent = b""
        request.answered = time.perf_counter()
        connection.sendall(unsent + chunk(b""))


def content_length(reader: BinaryIO) -> int:
    """Reads the headers, of HTTP or of LSP."""
    length = 0
    while line := reader.readline().strip().lower():
        if line.startswith(b"content-length:"):
            length = int(line.split(b":")[1])
    return length


def chunk(data: bytes) -> bytes:
    return b"%x\r\n%b\r\n" % (len(data), data)


def delta(content: Json, finish: str | None = None) -> bytes:
    choice = {"index": 0, "delta": content, "finish_reason": finish}
    return f"data: {json.dumps({'id': 'c', 'object': 'chat.completion.chunk', 'choices': [choice]})}\n\n".encode()


def say(text: str) -> bytes:
    return delta({"role": "assistant", "content": text}) + delta({}, "stop") + b"data: [DONE]\n\n"


def call(number: int, tool: str, arguments: Json) -> bytes:
    function = {"name": tool, "arguments": json.dumps(arguments)}
    calls = [{"index": 0, "id": f"call_{number}", "type": "function", "function": function}]
    return delta({"role": "assistant", "tool_calls": calls}) + delta({}, "tool_calls") + b"data: [DONE]\n\n"


def response(item: Json) -> bytes:
    """One item, in the Responses protocol."""
    events: list[Json] = [
        {"type": "response.created", "response": {"id": "r"}},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": {"id": "r"}},
    ]
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events).encode()


def in_order(replies: Iterable[bytes]) -> Script:
    remaining = iter(replies)
    return lambda _: next(remaining, say("Done."))
