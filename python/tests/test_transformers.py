import json

import pytest

import maskwright as mw

pytestmark = pytest.mark.heavy

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXTS = ["Will it rain in Shanghai tomorrow?", "I wonder how cold Oslo gets in the winter."]
SCHEMA = {
    "type": "object",
    "properties": {"city": {"type": "string", "minLength": 4, "maxLength": 8, "x-verbatim": True}},
    "required": ["city"],
    "additionalProperties": False,
}


@pytest.fixture(scope="module")
def generate():
    from transformers import AutoModelForCausalLM, AutoTokenizer

    from maskwright.transformers import LogitsProcessor, vocabulary_of

    tokenizer = AutoTokenizer.from_pretrained(NAME, padding_side="left")
    model = AutoModelForCausalLM.from_pretrained(NAME, dtype="float32")
    constraint = mw.Constraint(SCHEMA, vocabulary_of(tokenizer), whitespace="single-line")

    def generate(texts, times=1, **settings):
        chats = [[{"role": "user", "content": f"Name the city, as JSON: {text}"}] for text in texts]
        inputs = tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_dict=True, return_tensors="pt"
        )
        settings["logits_processor"] = [LogitsProcessor(constraint, texts)]
        for _ in range(times):
            output = model.generate(**inputs, max_new_tokens=40, **settings)
        completions = output[:, inputs["input_ids"].shape[1] :]
        return [
            json.loads(completion)
            for completion in tokenizer.batch_decode(completions, skip_special_tokens=True)
        ]

    return generate


def test_a_batch_twice_with_one_processor(generate):
    assert generate(TEXTS, times=2) == [{"city": "Shanghai"}, {"city": "Oslo"}]


@pytest.mark.parametrize(
    ("texts", "settings"),
    [
        (TEXTS, {"do_sample": True, "temperature": 3.0, "num_return_sequences": 2}),
        (TEXTS, {"num_beams": 3, "num_return_sequences": 2}),
        (TEXTS[:1], {"prompt_lookup_num_tokens": 3}),
    ],
)
def test_sampling_beams_and_drafts_stay_valid(generate, texts, settings):
    import torch

    torch.manual_seed(0)
    each = settings.get("num_return_sequences", 1)
    sources = [text for text in texts for _ in range(each)]
    for value, text in zip(generate(texts, **settings), sources, strict=True):
        assert list(value) == ["city"] and 4 <= len(value["city"]) <= 8 and value["city"] in text


def test_a_setting_that_bans_every_allowed_token_is_an_error(generate):
    with pytest.raises(mw.MatchError, match="min_new_tokens"):
        generate(TEXTS[:1], min_new_tokens=39)


@pytest.fixture(scope="module")
def tiny_model(vocabulary):
    import torch
    from transformers import GPT2Config, GPT2LMHeadModel

    torch.manual_seed(0)
    [end_token] = vocabulary.eos_token_ids
    tokens = dict.fromkeys(["bos_token_id", "eos_token_id", "pad_token_id"], end_token)
    config = GPT2Config(vocab_size=len(vocabulary), n_embd=8, n_layer=1, n_head=1, **tokens)
    return GPT2LMHeadModel(config).eval()


@pytest.mark.parametrize("mode", ["greedy", "beams", "prompt_lookup", "assistant"])
@pytest.mark.parametrize("suffix", [b"?", b"??", b'"', b'"rai', b'"rain"'])
def test_a_second_prompt_may_extend_the_first(tiny_model, vocabulary, mode, suffix):
    import copy

    import torch

    from maskwright.transformers import LogitsProcessor

    settings = {
        "greedy": {},
        "beams": {"num_beams": 2},
        "prompt_lookup": {"prompt_lookup_num_tokens": 3},
        "assistant": {"assistant_model": copy.deepcopy(tiny_model)},
    }[mode]
    processor = LogitsProcessor(mw.Constraint({"const": "rain"}, vocabulary, whitespace="compact"))
    for prompt in [b'"rat" or', b'"rat" or' + suffix]:
        ids = torch.tensor([list(prompt)])
        output = tiny_model.generate(
            ids, max_new_tokens=40, logits_processor=[processor], **settings
        )
        tokens = output[0, len(prompt) :].tolist()
        assert json.loads(b"".join(vocabulary.token_bytes(it) or b"" for it in tokens)) == "rain"


def test_a_direct_caller_may_extend_the_prompt(vocabulary):
    import torch

    from maskwright.transformers import LogitsProcessor

    processor = LogitsProcessor(mw.Constraint({"const": 123}, vocabulary, whitespace="compact"))
    for text, expected in [(b"a", b"1"), (b"a1", b"2"), (b"a12", b"3"), (b"abc", b"1")]:
        scores = processor(torch.tensor([list(text)]), torch.zeros(1, len(vocabulary)))
        assert bytes(scores[0].isfinite().nonzero().flatten().tolist()) == expected


def test_an_output_under_a_regex_ends_when_the_model_ends_it():
    from transformers import AutoModelForCausalLM, AutoTokenizer

    from maskwright.transformers import LogitsProcessor, vocabulary_of

    tokenizer = AutoTokenizer.from_pretrained(NAME)
    model = AutoModelForCausalLM.from_pretrained(NAME, dtype="float32")
    processor = LogitsProcessor(mw.Constraint.from_regex("[0-9]{1,6}", vocabulary_of(tokenizer)))
    chat = [{"role": "user", "content": "Repeat this number: 250"}]
    inputs = tokenizer.apply_chat_template(
        chat, add_generation_prompt=True, return_dict=True, return_tensors="pt"
    )
    output = model.generate(**inputs, max_new_tokens=8, logits_processor=[processor])
    completion = output[0, inputs["input_ids"].shape[1] :]
    assert tokenizer.decode(completion, skip_special_tokens=True) == "250"
