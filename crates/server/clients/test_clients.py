"""The official `openai` package and `instructor`, unchanged, against the server."""

import json
from typing import Literal

import instructor
import openai
import pytest
from pydantic import BaseModel, ConfigDict

QUESTION = [{"role": "user", "content": "Will it rain in Shanghai tomorrow?"}]


class Place(BaseModel):
    model_config = ConfigDict(extra="forbid")
    city: Literal["Oslo", "Shanghai", "北京"]


class Forecast(BaseModel):
    """Looks up the weather."""

    place: Place
    day: Literal["today", "tomorrow"] | None


TOOLS = [openai.pydantic_function_tool(Forecast)]


def create_schema_format(schema):
    return {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}


def test_models(client):
    [model] = client.models.list()
    assert client.models.retrieve(model.id) == model


def test_parse_gives_a_pydantic_model(client):
    completion = client.chat.completions.parse(
        model="any", messages=QUESTION, response_format=Forecast
    )
    assert completion.choices[0].message.parsed.place.city == "Shanghai"
    usage = completion.usage
    assert usage.total_tokens == usage.prompt_tokens + usage.completion_tokens > usage.prompt_tokens


def test_one_message_is_extracted_as_a_record_is(client):
    city = {"type": "string", "description": "The city that the text asks about"}
    schema = {"type": "object", "properties": {"city": city}, "required": ["city"]}
    completion = client.chat.completions.create(
        model="any", messages=QUESTION, response_format=create_schema_format(schema)
    )
    assert json.loads(completion.choices[0].message.content) == {"city": "Shanghai"}


def test_any_json_object(client):
    messages = [{"role": "user", "content": "Give a JSON object for a cat, with name and age."}]
    completion = client.chat.completions.create(
        model="any", messages=messages, response_format={"type": "json_object"}
    )
    assert {"name", "age"} <= json.loads(completion.choices[0].message.content).keys()


def test_a_plain_stream_concatenates_to_the_completion(client):
    request = {"model": "any", "messages": QUESTION, "max_tokens": 6}
    *chunks, last = client.chat.completions.create(
        **request, stream=True, stream_options={"include_usage": True}
    )
    whole = client.chat.completions.create(**request).choices[0]
    assert (
        "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == whole.message.content
    )
    assert len(chunks) > 2
    assert chunks[-1].choices[0].finish_reason == whole.finish_reason == "length"
    assert last.usage.completion_tokens == 6


def test_a_parsed_stream(client):
    with client.chat.completions.stream(
        model="any", messages=QUESTION, response_format=Place
    ) as stream:
        assert stream.get_final_completion().choices[0].message.parsed == Place(city="Shanghai")


def test_a_required_tool_call_and_the_turn_after_it(client):
    first = client.chat.completions.parse(
        model="any", messages=QUESTION, tools=TOOLS, tool_choice="required"
    )
    message = first.choices[0].message
    [call] = message.tool_calls
    assert first.choices[0].finish_reason == "tool_calls"
    assert call.function.parsed_arguments == Forecast.model_validate_json(call.function.arguments)

    messages = [
        *QUESTION,
        message,
        {"role": "tool", "tool_call_id": call.id, "content": "Heavy snow all day."},
    ]
    weather = create_schema_format({"enum": ["snow", "sun", "wind"]})
    request = {"model": "any", "messages": messages, "tools": TOOLS}
    after = client.chat.completions.create(**request, tool_choice="none", response_format=weather)
    assert json.loads(after.choices[0].message.content) == "snow"
    free = client.chat.completions.create(**request, max_tokens=48).choices[0].message
    assert "snow" in free.content.lower()
    assert not free.tool_calls


def test_a_streamed_tool_call(client):
    with client.chat.completions.stream(
        model="any", messages=QUESTION, tools=TOOLS, tool_choice="required"
    ) as stream:
        [call] = stream.get_final_completion().choices[0].message.tool_calls
    assert isinstance(call.function.parsed_arguments, Forecast)


def test_errors_become_the_packages_exceptions(client):
    with pytest.raises(openai.BadRequestError) as refused:
        client.chat.completions.create(model="any", messages=QUESTION, n=2)
    assert (refused.value.param, refused.value.code) == ("n", "unsupported_parameter")
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="wrong").models.list()
    with pytest.raises(openai.LengthFinishReasonError):
        client.chat.completions.parse(
            model="any", messages=QUESTION, response_format=Forecast, max_tokens=2
        )
    with pytest.raises(openai.APIStatusError) as large:
        client.chat.completions.create(
            model="any", messages=[{"role": "user", "content": "a" * (3 << 20)}]
        )
    assert large.value.status_code == 413


def test_a_rejected_completion_raises_whole_or_streamed(client):
    schema = Place.model_json_schema() | {
        "x-rules": [{"rule": "city == 'Lima'", "message": "must be Lima"}]
    }
    request = {
        "model": "any",
        "messages": QUESTION,
        "response_format": create_schema_format(schema),
    }
    with pytest.raises(openai.UnprocessableEntityError, match="business"):
        client.chat.completions.create(**request)
    with pytest.raises(openai.APIError, match="business"):
        list(client.chat.completions.create(**request, stream=True))


@pytest.mark.parametrize("mode", [instructor.Mode.TOOLS, instructor.Mode.JSON_SCHEMA])
def test_instructor(client, mode):
    patched = instructor.from_openai(client, mode=mode)
    forecast = patched.chat.completions.create(
        model="any", messages=list(QUESTION), response_model=Forecast
    )
    assert forecast.place.city == "Shanghai"
