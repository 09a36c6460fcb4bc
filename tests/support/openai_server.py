"""A server on loopback that speaks OpenAI's chat protocol, and refuses what OpenAI refuses."""

import json
import re
import threading
from itertools import count

from langchain_core.exceptions import ModelInvalidRequestError
from langchain_core.messages import AIMessage, convert_to_messages

from graphtutor.models import limits
from graphtutor.models.practice import PracticeModel, Request, protocol
from support.loopback import Response, serve

KEY = "sk-test-0123456789abcdef"
PARAMETERS = {
    *("model", "messages", "tools", "tool_choice", "parallel_tool_calls", "response_format"),
    *("stream", "stream_options", "max_tokens", "max_completion_tokens", "reasoning_effort"),
    *("temperature", "top_p", "stop", "seed", "n", "user"),
}


def error(status, message, code=None, headers=None):
    """A reply that is an HTTP error, in OpenAI's form."""
    body = {"error": {"message": message, "type": "invalid_request_error", "param": None, "code": code}}
    return Response(body, status, headers or {})


def calls(*wanted, text=None):
    """A reply that calls tools, each as (name, arguments). Arguments given as text are sent as they are."""
    return {
        "content": text,
        "tool_calls": [
            {"function": {"name": name, "arguments": args if isinstance(args, str) else json.dumps(args)}}
            for name, args in wanted
        ],
    }


def practice(body):
    """What the practice model's rules reply to a request."""
    options = {
        k: body[k] for k in ("tools", "tool_choice", "parallel_tool_calls", "response_format") if k in body
    }
    return PracticeModel()._reply(_messages(body), options)


class OpenAIServer:
    """`reply` is a function of the request's JSON, or one reply, or a list whose last one is repeated.

    A reply is text; an AIMessage; a dict of OpenAI's message fields, with "finish_reason" if wanted (see
    `calls`); a `Response` (see `error`); `DROP`; or None, which leaves it to the practice model's rules.
    """

    DROP = object()

    def __init__(self, reply=None, delay=0, model="test-model"):
        self.reply, self.delay, self.model = reply, delay, model
        self.requests, self.headers = [], []
        self._ids, self._lock, self._closed = count(1), threading.Lock(), threading.Event()

    def __enter__(self):
        limits.budget.calls = limits.budget.spent = 0  # the limits are for a process, and tests share one
        self._serving = serve(self._answer)
        self.url = self._serving.__enter__() + "/v1"
        self.env = {
            "GRAPHTUTOR_MODEL": f"custom:{self.model}",
            "GRAPHTUTOR_BASE_URL": self.url,
            "GRAPHTUTOR_API_KEY": KEY,
            "GRAPHTUTOR_DATA": "offline",
        }
        return self

    def __exit__(self, *exception):
        self._closed.set()
        self._serving.__exit__(None, None, None)

    def choose(self, monkeypatch):
        """Make `chat_model()` use this server."""
        for name, value in self.env.items():
            monkeypatch.setenv(name, value)
        return self

    def _answer(self, request):
        if request.path != "/v1/chat/completions":
            return error(404, f"Invalid URL ({request.method} {request.path})")
        if not request.headers.get("Authorization"):
            return error(401, "You didn't provide an API key.")
        body = request.json()
        with self._lock:
            turn = len(self.requests)
            self.requests.append(body)
            self.headers.append(request.headers)
        if fault := _fault(body):
            return error(400, fault)
        self._closed.wait(self.delay)
        reply = self.reply
        if isinstance(reply, list):
            reply = reply[min(turn, len(reply) - 1)]
        if callable(reply):
            reply = reply(body)
        if reply is self.DROP:
            return None
        if isinstance(reply, Response):
            return reply
        return self._completion(body, practice(body) if reply is None else reply)

    def _completion(self, body, reply):
        if isinstance(reply, AIMessage):
            reply = calls(*((c["name"], c["args"]) for c in reply.tool_calls), text=reply.content)
        message = {"role": "assistant", **({"content": reply} if isinstance(reply, str) else reply)}
        made = [
            {"id": f"call_{next(self._ids)}", "type": "function", **call}
            for call in message.pop("tool_calls", [])
        ]
        if made:
            message["tool_calls"] = made
        finish = message.pop("finish_reason", "tool_calls" if made else "stop")
        read, written = (
            len(json.dumps([body["messages"], body.get("tools")])) // 4,
            len(json.dumps(message)) // 4,
        )
        usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
        head = {"id": f"chatcmpl-{next(self._ids)}", "created": 0, "model": body["model"]}
        if not body.get("stream"):
            choice = {"index": 0, "message": message, "finish_reason": finish}
            return Response({**head, "object": "chat.completion", "choices": [choice], "usage": usage})

        chunks = [
            {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in _deltas(message)
        ]
        chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]})
        if body.get("stream_options", {}).get("include_usage"):
            chunks.append({"choices": [], "usage": usage})
        events = [json.dumps({**head, "object": "chat.completion.chunk", **chunk}) for chunk in chunks]
        text = "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"])
        return Response(text, headers={"Content-Type": "text/event-stream"})


def _deltas(message):
    yield {"role": "assistant", "content": ""}
    content = message.get("content") or ""
    for piece in re.findall(r"\s*\S+|\s+", content) if isinstance(content, str) else [content]:
        yield {"content": piece}
    for index, call in enumerate(message.get("tool_calls", [])):
        arguments = call["function"]["arguments"]
        yield {"tool_calls": [{**call, "index": index, "function": {**call["function"], "arguments": ""}}]}
        for piece in (arguments[:5], arguments[5:]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}


def _messages(body):
    """The request's messages as LangChain's. OpenAI takes back malformed arguments that it once sent."""

    def readable(call):
        try:
            arguments = dict(json.loads(call["function"]["arguments"]))
        except ValueError, TypeError:
            arguments = {}
        return {"id": call["id"], "name": call["function"]["name"], "args": arguments}

    return convert_to_messages(
        {**m, "content": m.get("content") or ""}
        | ({"tool_calls": [readable(call) for call in m["tool_calls"]]} if "tool_calls" in m else {})
        for m in body["messages"]
    )


def _fault(body):
    if unknown := set(body) - PARAMETERS:
        return f"Unrecognized request argument supplied: {', '.join(sorted(unknown))}"
    if body.get("tools") == []:
        return "Invalid 'tools': empty array. Expected an array with minimum length 1."
    for option, needs in (
        ("tool_choice", "tools"),
        ("parallel_tool_calls", "tools"),
        ("stream_options", "stream"),
    ):
        if option in body and not body.get(needs):
            return f"Invalid value for '{option}': '{option}' is only allowed when '{needs}' is given."
    for at, message in enumerate(body["messages"]):
        if message["role"] not in ("system", "developer", "user", "assistant", "tool"):
            return f"Invalid value for 'messages[{at}].role': {message['role']!r}."
        if message.get("content") is None and not message.get("tool_calls"):
            return f"Invalid value for 'messages[{at}].content': expected a string, got null."
        if message.get("tool_calls") == []:
            return f"Invalid 'messages[{at}].tool_calls': empty array."
        if isinstance(message["content"], list) and not all(
            isinstance(part, dict) and "type" in part for part in message["content"]
        ):
            return f"Missing required parameter: 'messages[{at}].content[0].type'."
    wanted = body.get("response_format", {})
    if wanted.get("type") == "json_object" and "json" not in json.dumps(body["messages"]).lower():
        return "'messages' must contain the word 'json' in some form, to use 'response_format'."
    named = [wanted.get("json_schema", {}), *(tool.get("function", {}) for tool in body.get("tools", []))]
    for one in named:
        if one.get("strict") and (fault := _loose(one.get("schema") or one.get("parameters"))):
            return f"Invalid schema for {one['name']!r}: {fault}"
    choice = body.get("tool_choice", "auto")
    choice = choice["function"]["name"] if isinstance(choice, dict) else choice
    try:
        protocol.check(Request(tuple(_messages(body)), tuple(body.get("tools", ())), choice))
    except ModelInvalidRequestError as refusal:
        return str(refusal).removeprefix("Error code: 400 - ")
    return None


def _loose(schema):
    """Why a schema will not do in strict mode, where each object is closed and needs all its fields."""
    if isinstance(schema, dict) and schema.get("type") == "object":
        if schema.get("additionalProperties") is not False:
            return "'additionalProperties' is required to be supplied and to be false."
        if set(schema.get("required", ())) != set(schema.get("properties", ())):
            return "'required' is required to be an array including every key in properties."
    parts = schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ()
    return next(filter(None, map(_loose, parts)), None)
