"""Builds the events of a reply in Anthropic's Messages format and in OpenAI's Responses format."""


def anthropic_events(model, thought, pieces, opening_usage, final_usage, stop_reason="end_turn"):
    """Return a stream whose last two events end the reply. `thought` is `None` for no thinking."""
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": model, "content": []}
    events = [{"type": "message_start", "message": message | {"usage": opening_usage}}]
    events.append({"type": "ping"})

    blocks = []
    if thought is not None:
        thinking = [
            {"type": "thinking_delta", "thinking": thought},
            {"type": "signature_delta", "signature": "c2lnbmVk"},
        ]
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, thinking))
    text = [{"type": "text_delta", "text": piece} for piece in pieces]
    blocks.append(({"type": "text", "text": ""}, text))
    for index, (block, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        for delta in deltas:
            events.append({"type": "content_block_delta", "index": index, "delta": delta})
        events.append({"type": "content_block_stop", "index": index})

    ending = {"stop_reason": stop_reason, "stop_sequence": None}
    events.append({"type": "message_delta", "delta": ending, "usage": final_usage})
    events.append({"type": "message_stop"})
    return events


def anthropic_error(error_type, message="It failed.", **fields):
    """Return an error's body, which is also its event in a stream."""
    return {"type": "error", "error": {"type": error_type, "message": message, **fields}}


def responses_events(model, summaries, pieces, **ending):
    """Return a stream whose last event ends the reply. `ending` goes into its response."""
    response = {"id": "resp_1", "object": "response", "model": model, "error": None}
    opening = response | {"status": "in_progress", "service_tier": "auto", "usage": None}
    events = [{"type": "response.created", "response": opening}]
    for summary in summaries:
        events.append({"type": "response.reasoning_summary_part.added"})
        events.append({"type": "response.reasoning_summary_text.delta", "delta": summary})
        events.append({"type": "response.reasoning_summary_text.done", "text": summary})
    events += [{"type": "response.output_text.delta", "delta": piece} for piece in pieces]
    events.append({"type": "response.output_text.done", "text": "".join(pieces)})

    final = response | {"status": "completed"} | ending
    events.append({"type": f"response.{final['status']}", "response": final})
    return events
