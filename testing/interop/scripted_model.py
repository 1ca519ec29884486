"""A model that follows a script, behind the streaming APIs of Anthropic, OpenAI (two of them) and Google."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# What every call is said to have cost.
INPUT_TOKENS, OUTPUT_TOKENS = 1000, 50
LONGEST_HOLD_SECONDS = 120
# Each agent's name for its shell tool, and the arguments that it takes for a command.
SHELLS = {
    "Bash": lambda command: {"command": command},
    "exec_command": lambda command: {"cmd": command},
    "run_shell_command": lambda command: {"command": command},
    "bash": lambda command: {"command": command, "description": "Runs it"},
}


@dataclass
class Request:
    """One call, whatever its API."""

    body: str
    # Each tool's name, and the namespace that it is in.
    tools: dict[str, str | None]
    # The last thing that the user said, and the results of the tools that were called since.
    prompt: str
    results: list[str]

    def shell(self, command: str, **more: object) -> "Call":
        name = next(name for name in SHELLS if name in self.tools)
        return Call(name, SHELLS[name](command) | more)

    def call(self, ending: str, **arguments: object) -> "Call":
        name = next(name for name in self.tools if name.endswith(ending))
        return Call(name, arguments, self.tools[name])


@dataclass
class Call:
    name: str
    arguments: dict
    namespace: str | None = None
    id: str = field(default_factory=lambda: f"call_{time.time_ns()}")


@dataclass
class Refusal:
    status: int


@dataclass
class Held:
    """Text whose stream then stays open, until the test is over."""

    text: str


Reply = str | Call | Refusal | Held


class Model:
    """A coding agent's calls that offer no tools, such as those for a title, skip the script and cost nothing."""

    def __init__(self, needs_tools: bool = True) -> None:
        self.needs_tools = needs_tools
        self.script: Callable[[Request], Reply] = lambda _: "ok"
        self.requests: list[Request] = []
        self.closing = threading.Event()
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.model = self
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=[0.05], daemon=True).start()

    def close(self) -> None:
        self.closing.set()
        self.server.shutdown()
        self.server.server_close()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass

    def do_POST(self) -> None:
        model, body = self.server.model, self.rfile.read(int(self.headers["Content-Length"])).decode()
        api = next((api for api in APIS if self.path.split("?")[0].endswith(api.path)), None)
        if api is None:
            return self.send_error(404)
        tools, turns = api.read(json.loads(body))
        last = max((index for index, (role, _) in enumerate(turns) if role == "user"), default=0)
        request = Request(body, tools, turns[last][1], [text for role, text in turns[last:] if role == "tool"])
        reply, tokens = "ok", (0, 0)
        if tools or not model.needs_tools:
            model.requests.append(request)
            reply, tokens = model.script(request), (INPUT_TOKENS, OUTPUT_TOKENS)
        if isinstance(reply, Refusal):
            return self.send_json(reply.status, api.error(reply.status))
        if api is ChatCompletions and not json.loads(body).get("stream"):
            return self.send_json(200, api.whole(reply, *tokens))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in api.stream(reply.text if isinstance(reply, Held) else reply, *tokens):
            if event is None and isinstance(reply, Held):
                model.closing.wait(LONGEST_HOLD_SECONDS)
                return
            if event is not None:
                kind = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{kind}data: {json.dumps(event)}\n\n".encode())
        self.wfile.write(api.ending)

    def send_json(self, status: int, value: dict) -> None:
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        if status == 429:
            self.send_header("Retry-After", "7200")
        self.end_headers()
        self.wfile.write(body)


def words(content: object) -> str:
    """The text in a string, or in a list of parts."""
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content or [])


# In each `stream`, `None` marks the end of the content.


class Anthropic:
    path, ending = "/v1/messages", b""

    def read(body: dict) -> tuple:
        turns = []
        for message in body["messages"]:
            parts = [] if isinstance(message["content"], str) else message["content"]
            results = [("tool", words(part.get("content"))) for part in parts if part["type"] == "tool_result"]
            said = words(message["content"]).strip()
            turns += results + ([(message["role"], said)] if not results or "<system-reminder>" not in said else [])
        return {tool["name"]: None for tool in body.get("tools", [])}, [turn for turn in turns if turn[1]]

    def stream(reply: str | Call, input_tokens: int, output_tokens: int) -> Iterator:
        usage = {"input_tokens": input_tokens, "output_tokens": 0}
        message = {"id": f"msg_{time.time_ns()}", "type": "message", "role": "assistant", "content": []}
        yield {"type": "message_start", "message": message | {"model": "claude-sonnet-4-5", "usage": usage}}
        if isinstance(reply, Call):
            block = {"type": "tool_use", "id": reply.id, "name": reply.name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
        else:
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}
        yield {"type": "content_block_start", "index": 0, "content_block": block}
        yield {"type": "content_block_delta", "index": 0, "delta": delta}
        yield None
        yield {"type": "content_block_stop", "index": 0}
        stop = {"stop_reason": "tool_use" if isinstance(reply, Call) else "end_turn"}
        yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": output_tokens}}
        yield {"type": "message_stop"}

    def error(status: int) -> dict:
        kind, message = {
            401: ("authentication_error", "invalid x-api-key"),
            429: ("rate_limit_error", "This request would exceed your account's rate limit."),
        }[status]
        return {"type": "error", "error": {"type": kind, "message": message}}


class Responses:
    path, ending = "/v1/responses", b""

    def read(body: dict) -> tuple:
        tools, turns = {}, []
        for tool in body.get("tools", []):
            tools |= {inner["name"]: tool["name"] for inner in tool.get("tools", [])} or {tool.get("name", ""): None}
        for item in body["input"]:
            if item.get("type") == "function_call_output":
                turns.append(("tool", words(item["output"])))
            elif "role" in item:
                turns.append((item["role"], words(item.get("content"))))
        return tools, turns

    def stream(reply: str | Call, input_tokens: int, output_tokens: int) -> Iterator:
        response = {"id": f"resp_{time.time_ns()}"}
        yield {"type": "response.created", "response": response}
        if isinstance(reply, Call):
            item = {"type": "function_call", "call_id": reply.id, "name": reply.name, "namespace": reply.namespace}
            item["arguments"] = json.dumps(reply.arguments)
        else:
            item = {"type": "message", "id": f"msg_{time.time_ns()}", "role": "assistant", "content": []}
            yield {"type": "response.output_item.added", "output_index": 0, "item": item}
            yield {"type": "response.output_text.delta", "item_id": item["id"], "output_index": 0, "delta": reply}
            item["content"] = [{"type": "output_text", "text": reply}]
        yield None
        yield {"type": "response.output_item.done", "output_index": 0, "item": item}
        usage = {"input_tokens": input_tokens, "output_tokens": output_tokens}
        usage["total_tokens"] = input_tokens + output_tokens
        yield {"type": "response.completed", "response": response | {"usage": usage}}

    def error(status: int) -> dict:
        if status == 401:
            return {"error": {"code": "invalid_api_key", "message": "Incorrect API key provided."}}
        reset = int(time.time()) + 7200
        return {"error": {"type": "usage_limit_reached", "message": "The usage limit is reached.", "resets_at": reset}}


class ChatCompletions:
    path, ending = "/v1/chat/completions", b"data: [DONE]\n\n"

    def read(body: dict) -> tuple:
        tools = {tool["function"]["name"]: None for tool in body.get("tools", []) if "function" in tool}
        return tools, [(message["role"], words(message.get("content"))) for message in body["messages"]]

    def stream(reply: str | Call, input_tokens: int, output_tokens: int) -> Iterator:
        chunk = {"id": "chat", "object": "chat.completion.chunk", "created": 1, "model": "scripted"}
        delta = {"role": "assistant", "content": reply}
        if isinstance(reply, Call):
            function = {"name": reply.name, "arguments": json.dumps(reply.arguments)}
            call = {"index": 0, "id": reply.id, "type": "function", "function": function}
            delta = {"role": "assistant", "tool_calls": [call]}
        yield chunk | {"choices": [{"index": 0, "delta": delta}]}
        yield None
        usage = {"prompt_tokens": input_tokens, "completion_tokens": output_tokens}
        usage["total_tokens"] = input_tokens + output_tokens
        stop = "tool_calls" if isinstance(reply, Call) else "stop"
        yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": stop}], "usage": usage}

    def whole(reply: str | Call, input_tokens: int, output_tokens: int) -> dict:
        first, _, last = ChatCompletions.stream(reply, input_tokens, output_tokens)
        choice = last["choices"][0] | {"message": first["choices"][0]["delta"]}
        return last | {"object": "chat.completion", "choices": [choice]}

    def error(status: int) -> dict:
        code, message = {
            401: ("invalid_api_key", "Incorrect API key provided."),
            429: ("rate_limit_exceeded", "Rate limit reached for requests."),
        }[status]
        return {"error": {"code": code, "message": message}}


class Gemini:
    path, ending = ":streamGenerateContent", b""

    def read(body: dict) -> tuple:
        declared = [function for tool in body.get("tools", []) for function in tool.get("functionDeclarations", [])]
        turns = []
        for content in body["contents"]:
            results = [json.dumps(part["functionResponse"]) for part in content["parts"] if "functionResponse" in part]
            said = words(content["parts"]).strip()
            turns += [("tool", result) for result in results] + ([(content["role"], said)] if said else [])
        return {function["name"]: None for function in declared}, turns

    def stream(reply: str | Call, input_tokens: int, output_tokens: int) -> Iterator:
        part = {"text": reply}
        if isinstance(reply, Call):
            part = {"functionCall": {"name": reply.name, "args": reply.arguments}}
        yield {"candidates": [{"content": {"role": "model", "parts": [part]}}]}
        yield None
        usage = {"promptTokenCount": input_tokens, "candidatesTokenCount": output_tokens}
        usage["totalTokenCount"] = input_tokens + output_tokens
        last = {"content": {"role": "model", "parts": [{"text": ""}]}, "finishReason": "STOP"}
        yield {"candidates": [last], "usageMetadata": usage}

    def error(status: int) -> dict:
        name, message = {
            401: ("UNAUTHENTICATED", "Request had invalid authentication credentials."),
            429: ("RESOURCE_EXHAUSTED", "Resource has been exhausted (e.g. check quota)."),
        }[status]
        return {"error": {"code": status, "status": name, "message": message}}


APIS = [Anthropic, Responses, ChatCompletions, Gemini]
