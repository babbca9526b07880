import array
import copy
import json
import random
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from typing import Literal

import numpy as np
import pydantic
import pytest

import maskwright as mw

CITY = {
    "type": "object",
    "properties": {"city": {"type": "string", "maxLength": 5}},
    "required": ["city"],
    "additionalProperties": False,
}


class Ticket(pydantic.BaseModel):
    team: Literal["billing", "shipping"]
    urgency: int = pydantic.Field(ge=1, le=5)


def list_masked_tokens(matcher, vocabulary):
    bits = np.full(vocabulary.mask_words + 2, -1, np.int32)
    matcher.fill_mask(bits)
    return [token for token in range(32 * len(bits)) if bits[token // 32] >> (token % 32) & 1]


def is_accepted(constraint, document, text=None):
    matcher = constraint.matcher(text=text)
    for token in constraint.vocabulary.encode(document):
        if token not in list_masked_tokens(matcher, constraint.vocabulary):
            return False
        matcher.advance(token)
    return matcher.is_complete()


def sample_document(constraint, seed):
    rng, matcher = random.Random(seed), constraint.matcher()
    while not matcher.is_complete():
        matcher.advance(rng.choice(list_masked_tokens(matcher, constraint.vocabulary)))
    return matcher.output


@pytest.mark.parametrize("schema", [CITY, json.dumps(CITY), json.dumps(CITY).encode()])
def test_a_schema_is_a_dict_or_text(vocabulary, schema):
    constraint = mw.Constraint(schema, vocabulary)
    assert is_accepted(constraint, '{"city": "上海"}')
    assert not is_accepted(constraint, '{"city": "Shanghai"}')


def test_a_schema_is_a_pydantic_model_or_adapter(vocabulary):
    constraint = mw.Constraint(Ticket, vocabulary, extra_keys="forbid")
    for seed in range(20):
        Ticket.model_validate_json(sample_document(constraint, seed))
    numbers = mw.Constraint(pydantic.TypeAdapter(list[int]), vocabulary)
    assert is_accepted(numbers, "[1, 2]") and not is_accepted(numbers, '["1"]')


def test_only_a_path_reads_files(vocabulary, tmp_path):
    (tmp_path / "名字.json").write_text('{"const": 7}')
    path = tmp_path / "main.json"
    path.write_text('\ufeff{"$ref": "名字.json"}\r\n', encoding="utf-8")
    assert is_accepted(mw.Constraint(path, vocabulary), "7")
    with pytest.raises(mw.SchemaError, match="pathlib.Path"):
        mw.Constraint(str(path), vocabulary)
    with pytest.raises(mw.SchemaError):
        mw.Constraint({"$ref": path.as_uri()}, vocabulary)


def test_drafts_and_documents(vocabulary):
    assert not is_accepted(mw.Constraint({"type": "integer"}, vocabulary, draft=4), "1.0")
    assert is_accepted(mw.Constraint({"const": 1}, vocabulary, draft="draft4"), "2")
    constraint = mw.Constraint({"$ref": "urn:city"}, vocabulary, documents={"urn:city": CITY})
    assert is_accepted(constraint, '{"city": ""}') and not is_accepted(constraint, "{}")


def test_decimals_keep_their_digits(vocabulary):
    constraint = mw.Constraint({"maximum": Decimal("0.10000000000000000001")}, vocabulary)
    assert is_accepted(constraint, "0.10000000000000000001")
    assert not is_accepted(constraint, "0.10000000000000000002")


@pytest.mark.parametrize(
    ("option", "document"),
    [
        ({"key_order": "declared"}, '{"urgency": 1, "team": "billing"}'),
        ({"extra_keys": "forbid"}, '{"team": "billing", "urgency": 1, "x": 0}'),
        ({"whitespace": "compact"}, '{"team": "billing", "urgency": 1}'),
    ],
)
def test_options_narrow_the_mask(vocabulary, option, document):
    assert is_accepted(mw.Constraint(Ticket, vocabulary), document)
    assert not is_accepted(mw.Constraint(Ticket, vocabulary, **option), document)
    with pytest.raises(ValueError, match="nonsense"):
        mw.Constraint(Ticket, vocabulary, **dict.fromkeys(option, "nonsense"))


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ({"properties": {"a": {"type": "str"}}}, "/properties/a/type"),
        ({"type": "string", "pattern": r"(a+)\1"}, "pattern"),
        ({"maximum": float("nan")}, "not JSON"),
        ({"enum": {1, 2}}, "not JSON"),
        ("{", None),
        (False, None),
    ],
)
def test_an_invalid_schema_names_its_cause(vocabulary, schema, cause):
    with pytest.raises(mw.SchemaError, match=cause):
        mw.Constraint(schema, vocabulary)


def test_rules_are_listed_as_unenforced(vocabulary):
    schema = {**CITY, "x-rules": [{"rule": "len(city) > 1", "message": "is too short"}]}
    assert [it["keyword"] for it in mw.Constraint(schema, vocabulary).unenforced] == ["x-rules"]
    assert mw.Constraint(CITY, vocabulary).unenforced == []


def test_verbatim_needs_its_text(vocabulary):
    constraint = mw.Constraint({"type": "string", "x-verbatim": True}, vocabulary)
    assert is_accepted(constraint, '"上海"', text="明天上海下雨吗")
    assert not is_accepted(constraint, '"北京"', text="明天上海下雨吗")
    with pytest.raises(mw.MatchError):
        constraint.matcher()


def test_forcing_copying_and_rolling_back(vocabulary):
    matcher = mw.Constraint(CITY, vocabulary, whitespace="single-line").matcher()
    start = list_masked_tokens(matcher, vocabulary)
    assert start == matcher.allowed_tokens()
    assert matcher.forced_bytes() == b'{"city": "'
    forced = matcher.forced_tokens()
    for token in forced:
        matcher.advance(np.int64(token))
    assert matcher.output.startswith(b'{"city')

    for twin in [matcher.copy(), copy.copy(matcher), copy.deepcopy(matcher)]:
        twin.advance_bytes(b'{"city": "Oslo"}'.removeprefix(matcher.output))
        assert twin.is_complete() and not matcher.is_complete()
        assert list_masked_tokens(twin, vocabulary) == vocabulary.eos_token_ids

    matcher.rollback(len(forced))
    assert list_masked_tokens(matcher, vocabulary) == start
    with pytest.raises(mw.MatchError):
        matcher.rollback(1)


def test_a_refused_token_changes_nothing(vocabulary):
    matcher = mw.Constraint(CITY, vocabulary).matcher()
    before = matcher.allowed_tokens()
    for token in [ord("x"), len(vocabulary) - 2, len(vocabulary) - 1, 10**6]:
        with pytest.raises(mw.MatchError):
            matcher.advance(token)
    assert matcher.allowed_tokens() == before


def test_best_token_reads_only_allowed_logits(vocabulary):
    matcher = mw.Constraint({"type": "boolean"}, vocabulary).matcher()
    logits = np.zeros(len(vocabulary) + 5, np.float32)
    logits[[ord("x"), ord("f"), -1]] = 9, 1, 9
    assert matcher.best_token(logits) == ord("f")
    with pytest.raises(TypeError, match="float32"):
        matcher.best_token(logits.astype(np.float64))
    with pytest.raises(ValueError, match="at least"):
        matcher.best_token(logits[:10])


def test_a_mask_goes_into_any_row_of_32_bit_integers(vocabulary):
    matcher = mw.Constraint(CITY, vocabulary).matcher()
    words = vocabulary.mask_words
    expected = vocabulary.new_mask()
    matcher.fill_mask(expected)
    batch = np.zeros((3, words), np.int32)
    for bits in [batch[1], np.zeros((1, words), np.uint32), array.array("i", [0] * words)]:
        matcher.fill_mask(bits)
        assert bytes(bits) == bytes(expected)
    assert not batch[[0, 2]].any()

    read_only = np.frombuffer(bytes(4 * words), np.int32)
    unaligned = np.frombuffer(bytearray(4 * words + 1), np.int32, offset=1)
    strided = np.zeros(2 * words, np.int32)[::2]
    others = [np.zeros(words, kind) for kind in ("int64", "float32", ">i4")]
    for bits in [batch, read_only, unaligned, strided, [0] * words, *others]:
        with pytest.raises(TypeError, match="int32"):
            matcher.fill_mask(bits)
    with pytest.raises(ValueError, match=f"at least {words}"):
        matcher.fill_mask(expected[1:])


def test_threads_share_a_constraint(vocabulary):
    alone = [sample_document(mw.Constraint(CITY, vocabulary), seed) for seed in range(16)]
    shared = mw.Constraint(CITY, vocabulary)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda seed: sample_document(shared, seed), range(16))) == alone


def test_vocabularies_from_files(tmp_path, model):
    pieces = ["</s>", *(f"<0x{byte:02X}>" for byte in range(256)), "▁", "a", "▁a"]
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    file = {
        "added_tokens": [{"id": 0, "content": "</s>", "special": True, **flags}],
        "model": {
            "type": "BPE",
            "byte_fallback": True,
            "vocab": {piece: index for index, piece in enumerate(pieces)},
            "merges": [["▁", "a"]],
        },
    }
    path = tmp_path / "tokenizer.json"
    path.write_text(json.dumps(file))
    vocabulary = mw.Vocabulary.from_tokenizer_file(str(path), eos_token_ids=[0])
    assert [vocabulary.token_bytes(token) for token in (0, 1, 259)] == [None, b"\0", b" a"]
    assert vocabulary.encode("a a") == [258, 259]
    assert len(mw.Vocabulary.from_gguf(model)) == 49152

    with pytest.raises(mw.VocabularyError, match="missing.json"):
        mw.Vocabulary.from_tokenizer_file(tmp_path / "missing.json", eos_token_ids=[0])
    with pytest.raises(mw.VocabularyError):
        mw.Vocabulary.from_tokenizer_file(path, eos_token_ids=[999])
