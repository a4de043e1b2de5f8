"""A chat server that answers everything with a question, long enough to be streamed."""

import json

from aiohttp import web

REPLY = "I have noted that, and I will remember it for later. Is there anything else to do today?"


async def models(request):
    return web.json_response({"object": "list", "data": [{"id": "questioner", "object": "model"}]})


async def chat(request):
    if not (await request.json()).get("stream"):
        return web.json_response(
            {"choices": [{"message": {"role": "assistant", "content": REPLY}}]}
        )
    deltas = [{"role": "assistant"}, *({"content": f"{word} "} for word in REPLY.split())]
    lines = [json.dumps({"choices": [{"index": 0, "delta": delta}]}) for delta in deltas]
    body = "".join(f"data: {line}\n\n" for line in [*lines, "[DONE]"])
    return web.Response(text=body, content_type="text/event-stream")


app = web.Application()
app.add_routes([web.get("/v1/models", models), web.post("/v1/chat/completions", chat)])
web.run_app(app, host="127.0.0.1", port=8090, print=lambda banner: print(banner, flush=True))
