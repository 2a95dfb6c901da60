"""An MCP server with the faults and the sizes that the reference server lacks.

Its one argument is how many tools it has besides those below.
"""

import json
import os
import sys
import time
from pathlib import Path

names = ["hang", "die", "grow", "flood", "env", "odd.name"] + [f"tool_{n}" for n in range(int(sys.argv[1]))]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def tool(name):
    schema = {"type": "object", "properties": {"text": {"type": "string", "description": "Some text. " * 20}}}
    return {"name": name, "description": f"Does the job {name}.", "inputSchema": schema}


def call(name, arguments):
    if name == "die":
        sys.exit("Error: out of cheese")
    if name == "grow":
        names.append("grown")
        send(method="notifications/tools/list_changed")
    if name == "flood":
        return "".join(f"row {n}\n" for n in range(20_000))
    return json.dumps(dict(os.environ) if name == "env" else [name, arguments])


Path("pid.new").write_text(str(os.getpid()))
Path("pid.new").rename("pid")
print("A line that is no message", flush=True)
for line in sys.stdin:
    request = json.loads(line)
    method, params = request["method"], request.get("params", {})
    with Path("requests").open("a") as log:
        print(method, params.get("name", ""), file=log)
    if method == "initialize":
        about = {"name": "faulty", "version": "1"}
        result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
    elif method == "tools/list":
        start = int(params.get("cursor", 0))
        result = {"tools": [tool(name) for name in names[start : start + 50]]}
        if start + 50 < len(names):
            result["nextCursor"] = str(start + 50)
    elif method == "tools/call" and "raw" in params["arguments"]:
        result = params["arguments"]["raw"].encode("latin-1")
        sys.stdout.buffer.write(b'{"result": %s, "jsonrpc": "2.0", "id": %d}\n' % (result, request["id"]))
        sys.stdout.flush()
        continue
    elif method == "tools/call" and params["name"] != "hang":
        result = {"content": [{"type": "text", "text": call(params["name"], params["arguments"])}]}
    else:
        continue
    send(id=request["id"], result=result)
# A server should end with its input. This one has to be killed.
time.sleep(600)
