import copy
import datetime
import pickle
from pathlib import Path

import numpy as np
import pydantic
import pytest

import maskwright as mw

SELECT = Path(__file__).parents[2] / "grammars" / "select.lark"
SUM = 'root ::= [0-9]+ ("+" root)?'

# A constructor, a valid output and an invalid one.
CASES = {
    "regex": (lambda vocabulary: mw.Constraint.from_regex(r"\d{2}", vocabulary), "25", "250"),
    "choices": (
        lambda vocabulary: mw.Constraint.from_choices({"a", "上海"}, vocabulary),
        "上海",
        "b",
    ),
    "gbnf": (lambda vocabulary: mw.Constraint.from_grammar(SUM, vocabulary), "1+22", "1+"),
    "file": (lambda vocabulary: mw.Constraint.from_grammar(SELECT, vocabulary), "select 1", "drop"),
    "lark": (
        lambda vocabulary: mw.Constraint.from_grammar(
            'start: "f" %json {"type": "array"}', vocabulary, syntax="lark", whitespace="compact"
        ),
        "f[1,2]",
        "f[1, 2]",
    ),
    "schema": (
        lambda vocabulary: mw.Constraint(
            {"items": {"$ref": "urn:item"}},
            vocabulary,
            draft=4,
            documents={"urn:item": {"maximum": 5, "exclusiveMaximum": True}},
        ),
        "[4]",
        "[5]",
    ),
}


def is_accepted(constraint, text):
    matcher = constraint.matcher()
    for token in constraint.vocabulary.encode(text):
        if token not in matcher.allowed_tokens():
            return False
        matcher.advance(token)
    return matcher.is_complete()


@pytest.mark.parametrize("name", CASES)
def test_a_constraint_and_its_pickle_accept_the_same_texts(vocabulary, name):
    create_constraint, valid, invalid = CASES[name]
    original = create_constraint(vocabulary)
    for constraint in [original, pickle.loads(pickle.dumps(original)), copy.deepcopy(original)]:
        assert is_accepted(constraint, valid)
        assert not is_accepted(constraint, invalid)


def test_a_pickled_gguf_vocabulary_needs_its_file_only_for_the_encoder(model, tmp_path):
    link = tmp_path / "model.gguf"
    link.symlink_to(model)
    vocabulary, text = mw.Vocabulary.from_gguf(link), "unbelievably, 12345"
    pickled = pickle.dumps(vocabulary)
    assert pickle.loads(pickled).encode(text) == vocabulary.encode(text)
    link.unlink()
    masks = [
        mw.Constraint.from_regex("[a-z]+", each).matcher().allowed_tokens()
        for each in [vocabulary, pickle.loads(pickled)]
    ]
    assert masks[0] == masks[1]


def test_invalid_arguments_name_their_cause(vocabulary):
    with pytest.raises(mw.SchemaError, match="line 1, column 8: the rule `item`"):
        mw.Constraint.from_grammar("start: item", vocabulary)
    with pytest.raises(mw.SchemaError, match="pathlib.Path"):
        mw.Constraint.from_grammar("select.lark", vocabulary)
    with pytest.raises(ValueError, match="use gbnf or lark"):
        mw.Constraint.from_grammar(SUM, vocabulary, syntax="ebnf")
    with pytest.raises(TypeError, match="not one string"):
        mw.Constraint.from_choices("yes", vocabulary)
    with pytest.raises(TypeError, match="exactly one of"):
        mw.Validator({}, regex="a")


def test_fill_masks_fills_one_row_for_each_matcher(vocabulary):
    matchers = [CASES[name][0](vocabulary).matcher() for name in ["regex", "schema"]]
    bitmask = np.full((4, vocabulary.mask_words), 7, np.int32)
    mw.fill_masks([matchers[0], None, matchers[1]], bitmask)
    for matcher, row in zip(matchers, bitmask[::2], strict=True):
        expected = vocabulary.new_mask()
        matcher.fill_mask(expected)
        assert row.tolist() == expected.tolist()
    assert (bitmask[1] == -1).all() and (bitmask[3] == 7).all()
    with pytest.raises(ValueError, match="1 rows for 2 matchers"):
        mw.fill_masks(matchers, bitmask[:1])
    with pytest.raises(TypeError, match="matrix of int32"):
        mw.fill_masks(matchers, bitmask[::2])


@pytest.mark.heavy
def test_tensors_are_used_in_place(vocabulary):
    import torch

    matcher = mw.Constraint.from_choices(["a", "b"], vocabulary).matcher()
    bitmask = torch.zeros((2, vocabulary.mask_words), dtype=torch.int32)
    mw.fill_masks([matcher], bitmask)
    matcher.fill_mask(bitmask[1])
    assert bitmask[:, ord("a") // 32].tolist() == [0b110, 0b110]
    logits = torch.arange(len(vocabulary), dtype=torch.float32, requires_grad=True)
    assert matcher.best_token(logits) == ord("b")
    with pytest.raises(TypeError, match="int32"):
        matcher.fill_mask(bitmask[0].long())


def test_a_validator_enforces_rules_and_spans():
    schema = {
        "properties": {"day": {"type": "string", "format": "date"}, "city": {"x-verbatim": True}},
        "x-rules": [{"rule": "day > today", "message": "must be in the future"}],
    }
    validator, completion = mw.Validator(schema), '{"day": "2024-03-01", "city": "Oslo"}'
    result = validator.validate(completion, text="In Oslo", today=datetime.date(2024, 2, 29))
    assert result.value == {"day": "2024-03-01", "city": "Oslo"}
    assert result["spans"] == {"/city": [3, 7]}
    assert validator.validate(completion, text="In Oslo", today="2024-03-02").stage == "business"
    with pytest.raises(ValueError, match="text="):
        validator.validate(completion)


def test_a_validator_repairs_on_request_and_runs_pydantic_validators():
    class Order(pydantic.BaseModel):
        count: int

        @pydantic.field_validator("count")
        @classmethod
        def check_count(cls, count):
            assert count % 2 == 0
            return count

    validator = mw.Validator(Order)
    assert validator.validate('```json\n{"count": 2}\n```').stage == "parse"
    assert validator.validate('```json\n{"count": 2}\n```', repair=True).parsed == Order(count=2)
    assert validator.validate(b'{"count": "3"}', coerce=["count"]).errors[0]["path"] == "/count"


def test_a_validator_checks_text_against_a_grammar():
    assert mw.Validator(regex="[0-9]+").validate("12").value == "12"
    assert mw.Validator(choice=["yes", "no"]).validate("Yes").stage == "schema"
    assert "line 1, column 3" in mw.Validator(grammar=SUM).validate("1++2").errors[0]["message"]


def test_an_extractor_takes_choices(model):
    extractor = mw.Extractor(choice=["Oslo", "Lima"], model=model, threads=1)
    assert extractor.extract("Will it rain in Oslo tomorrow?").value == "Oslo"
