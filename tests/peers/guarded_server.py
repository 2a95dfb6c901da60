"""An MCP server over HTTP that wants an OAuth login, and is its own authorization server. It prints its port."""

import base64
import hashlib
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

tokens = []


def grant(form):
    # The test passes the challenge on as the code, since no browser visits this server.
    digest = hashlib.sha256(form.get("code_verifier", "").encode()).digest()
    is_proven = form.get("code") == base64.urlsafe_b64encode(digest).decode().rstrip("=")
    if form["client_id"] != "registered" or not (is_proven or form.get("refresh_token") == f"refresh-{len(tokens)}"):
        return 400, {"error": "invalid_grant"}
    tokens.append(f"access-token-{len(tokens) + 1}")
    lifetime = 0 if is_proven else 3600
    return 200, {"access_token": tokens[-1], "refresh_token": f"refresh-{len(tokens)}", "token_type": "Bearer", "expires_in": lifetime}


def result_for(method):
    return {
        "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "g", "version": "1"}},
        "tools/list": {"tools": [{"name": "whoami", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": f"grant {len(tokens)} gave {tokens[-1]}"}]},
    }.get(method)


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def send(self, status, body):
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("www-authenticate", f'Bearer resource_metadata="{origin}/.well-known/oauth-protected-resource"')
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        if self.path.startswith("/.well-known/oauth-protected-resource"):
            self.send(200, {"resource": f"{origin}/mcp", "authorization_servers": [origin]})
        elif self.path == "/.well-known/oauth-authorization-server":
            endpoints = {f"{name}_endpoint": f"{origin}/{name}" for name in ["authorization", "token", "registration"]}
            self.send(200, {"issuer": origin, "response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"], **endpoints})
        else:
            self.send(405 if self.headers["authorization"] else 401, {})

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        if self.path == "/registration":
            self.send(201, {**json.loads(body), "client_id": "registered"})
        elif self.path == "/token":
            self.send(*grant(dict(parse_qsl(body))))
        elif not tokens or self.headers["authorization"] != f"Bearer {tokens[-1]}":
            self.send(401, {})
        else:
            request = json.loads(body)
            self.send(200 if "id" in request else 202, {"jsonrpc": "2.0", "id": request.get("id"), "result": result_for(request["method"])})


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
origin = f"http://127.0.0.1:{server.server_port}"
print(server.server_port, flush=True)
server.serve_forever()
