"""A model in Gemini's format, which acts on the last thing that it was told."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"promptTokenCount": 100, "candidatesTokenCount": 7, "thoughtsTokenCount": 3, "totalTokenCount": 110}


def call(name: str, **arguments: object) -> list[dict]:
    return [{"functionCall": {"name": name, "args": arguments}}]


def parts_for(request: dict) -> list[dict]:
    tools = [tool["name"] for group in request.get("tools", []) for tool in group["functionDeclarations"]]
    told = [part for content in request["contents"] if content["role"] == "user" for part in content["parts"]]
    words = [part["text"] for part in told if "text" in part]
    if result := told[-1].get("functionResponse"):
        return [{"text": "The tool has answered.", "thought": True}, {"text": json.dumps(result["response"])}]
    if file := told[-1].get("inlineData"):
        return [{"text": f"The file has {file['data']}"}]
    if words[-1].startswith("call "):
        _, name, arguments = words[-1].split(" ", 2)
        return call(name, **json.loads(arguments))
    if "umbrella" in words[-1]:
        return [{"text": "Not in Oslo." if any("Oslo" in earlier for earlier in words) else "Where?"}]
    if "get_weather" in tools:
        return call("get_weather", city="Oslo")
    return call("transfer_to_agent", agent_name="forecaster") if "weather" in words[-1] else [{"text": words[-1]}]


class Reply(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        parts = parts_for(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        reason = "MAX_TOKENS" if parts == [{"text": "ramble"}] else "STOP"
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": reason}
        body = json.dumps({"candidates": [candidate], "usageMetadata": USAGE}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class Gemini(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Reply)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()
