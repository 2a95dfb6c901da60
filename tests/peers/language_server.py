"""A language server with one fault, which its argument names. A line with `bad` in it is an error."""

import json
import os
import signal
import sys
import threading
from pathlib import Path

FAULT = sys.argv[1]
writing = threading.Lock()
opened = {}


def send(**message):
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    with writing:
        sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        sys.stdout.buffer.flush()


def span(line, start, end):
    return {"start": {"line": line, "character": start}, "end": {"line": line, "character": end}}


def publish(uri, version, text):
    lines = [at for at, line in enumerate(text.splitlines()) if "bad" in line]
    found = [{"range": span(at, 0, 1), "severity": 1, "message": f"bad in version {version}"} for at in lines]
    send(method="textDocument/publishDiagnostics", params={"uri": uri, "version": version, "diagnostics": found})


def publish_once_told(*arguments):
    Path("go").read_text()
    publish(*arguments)


def on_change(uri, version, text):
    if FAULT == "crash":
        sys.exit("Error: out of cheese")
    elif FAULT == "killed":
        print("indexing", file=sys.stderr, flush=True)
        os.kill(os.getpid(), signal.SIGKILL)
    elif FAULT == "flood":
        while True:
            send(method="window/logMessage", params={"type": 3, "message": "chatter"})
    elif FAULT == "stale":
        publish(uri, version - 1, "bad")
    elif FAULT == "late":
        threading.Thread(target=publish_once_told, args=(uri, version, text)).start()
    elif FAULT == "pushy":
        edit = {"changes": {uri: [{"range": span(0, 0, 0), "newText": "pushed"}]}}
        send(id="push", method="workspace/applyEdit", params={"edit": edit})
    elif FAULT == "importers":
        for other in opened.keys() - {uri}:
            threading.Timer(0.05, publish, (other, opened[other], "bad")).start()
    if FAULT in ("none", "pushy", "importers"):
        publish(uri, version, text)


Path("pid").write_text(str(os.getpid()))
Path("environment").write_text(str(os.environ))
while header := sys.stdin.buffer.readline():
    sys.stdin.buffer.readline()
    message = json.loads(sys.stdin.buffer.read(int(header.split(b":")[1])))
    method, params = message.get("method"), message.get("params", {})
    document = params.get("textDocument", {})
    if method == "initialize":
        send(id=message["id"], result={"capabilities": {"textDocumentSync": 1}})
    elif method == "textDocument/didOpen":
        opened[document["uri"]] = document["version"]
        publish(document["uri"], document["version"], document["text"])
    elif method == "textDocument/didChange":
        on_change(document["uri"], document["version"], params["contentChanges"][0]["text"])
    elif method == "textDocument/codeAction":
        send(id=message["id"], result=[{"title": "Run it", "command": "touch"}])
    elif method == "textDocument/rename":
        send(id=message["id"], result={"changes": {document["uri"]: [{"range": span(0, 0, 3), "newText": params["newName"]}]}})
    elif method is None:
        Path("reply").write_text(json.dumps(message))
threading.Event().wait()
