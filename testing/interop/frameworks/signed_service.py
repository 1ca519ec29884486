"""Stands in for the AgentCore service: it passes on to a runtime the invocations whose signature is botocore's."""

import os
import re
import sys
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

PORT, RUNTIME_PORT = map(int, sys.argv[1:])
KEYS = Credentials(*(os.environ[f"AWS_{name}"] for name in ["ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN"]))


class Service(BaseHTTPRequestHandler):
    def is_signed(self, body: bytes) -> bool:
        scope, names, signature = re.findall(r"=([^,]+)", self.headers["Authorization"])
        headers = {name: self.headers[name] for name in names.split(";")}
        request = AWSRequest(self.command, f"http://{self.headers['Host']}{self.path}", headers, body)
        request.context["timestamp"] = self.headers["X-Amz-Date"]
        signer = SigV4Auth(KEYS, "bedrock-agentcore", "us-east-1")
        wanted = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
        is_right = (scope, signature, headers["x-amz-security-token"]) == (signer.scope(request), wanted, KEYS.token)
        print(body.decode() if is_right else "wrong signature", flush=True)
        return is_right

    def do_GET(self) -> None:
        self.send_error(404 if self.is_signed(b"") else 403)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if not self.is_signed(body):
            return self.send_error(403)
        request = urllib.request.Request(f"http://127.0.0.1:{RUNTIME_PORT}/invocations", body, dict(self.headers))
        with urllib.request.urlopen(request) as reply:
            self.send_response(reply.status)
            self.send_header("Content-Type", reply.headers["Content-Type"])
            self.end_headers()
            self.wfile.write(reply.read())


ThreadingHTTPServer(("127.0.0.1", PORT), Service).serve_forever()
