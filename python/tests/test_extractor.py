import datetime
import gc
import itertools
import signal
import threading
import time
import weakref
from decimal import Decimal
from zoneinfo import ZoneInfo

import pydantic
import pytest

import maskwright as mw

QUESTION = "Will it rain in Shanghai tomorrow?"


@pytest.fixture(scope="module")
def extractor(city, model):
    return mw.Extractor(city, model=model, threads=1)


def test_one_text(extractor):
    result = extractor.extract(QUESTION)
    assert result == {"stage": "accepted", "value": {"city": "Shanghai"}, "attempts": 1}
    assert (result.accepted, result.value, result.errors) == (True, {"city": "Shanghai"}, [])


def test_many_texts_keep_their_order_after_an_empty_one(extractor):
    reported = []
    texts = iter([QUESTION, " ", "Is it cold in Oslo?"])
    results = extractor.extract_many(texts, on_result=reported.append)
    assert results == reported
    assert [(result["id"], result.stage) for result in results] == [
        (1, "accepted"),
        (2, "empty"),
        (3, "accepted"),
    ]
    assert results[2].value == {"city": "Oslo"}
    with pytest.raises(ValueError, match="empty"):
        _ = results[1].value
    assert extractor.extract_many([]) == []
    missing_results = extractor.extract_many([None, float("nan"), "\ud800"])
    assert [result.stage for result in missing_results] == ["empty"] * 3
    for texts in [QUESTION, [{"text": QUESTION}]]:
        with pytest.raises(TypeError):
            extractor.extract_many(texts)


def test_other_threads_run_and_ctrl_c_stops_a_run(extractor):
    # A shell's background job starts with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def interrupt():
        time.sleep(0.3)
        signal.raise_signal(signal.SIGINT)

    # The input is infinite, so only the signal can end the call.
    thread = threading.Thread(target=interrupt)
    with pytest.raises(KeyboardInterrupt):
        thread.start()
        extractor.extract_many(itertools.repeat(QUESTION))
    thread.join()
    assert extractor.extract(QUESTION).value == {"city": "Shanghai"}


def test_a_pydantic_model_gives_instances_and_runs_its_validators(model):
    class Answer(pydantic.BaseModel):
        city: str = pydantic.Field(pattern="^(Oslo)$")

    class AlwaysInvalid(Answer):
        @pydantic.field_validator("city")
        @classmethod
        def reject_city(cls, city):
            raise ValueError("must be in Asia")

    result = mw.Extractor(Answer, model, threads=1).extract("Is it cold in Oslo?")
    assert result.parsed == Answer(city="Oslo") and result.value == {"city": "Oslo"}

    result = mw.Extractor(AlwaysInvalid, model, threads=1, retries=0, keep_raw=True).extract("Oslo")
    assert (result.stage, result.parsed, result["raw"]) == ("business", None, '{"city": "Oslo"}')
    assert result.errors == [{"path": "/city", "message": "Value error, must be in Asia"}]


def test_a_check_rejects_retries_or_raises(model):
    check_results = []

    def check(value):
        assert value == 7
        check_result = check_results.pop(0)
        if isinstance(check_result, Exception):
            raise check_result
        return check_result

    extractor = mw.Extractor({"const": 7}, model, check=check, threads=1, retries=1)
    for rejection in [False, "no", ["no"], {"": "no"}, ValueError("no")]:
        check_results[:] = [rejection, None]
        assert extractor.extract("7") == {"stage": "accepted", "value": 7, "attempts": 2}

    check_results[:] = ["first", "second"]
    result = extractor.extract("7")
    assert (result.stage, result.errors) == ("business", [{"path": "", "message": "second"}])

    check_results[:] = [KeyError("a bug in the check"), True]
    with pytest.raises(KeyError, match="a bug in the check"):
        extractor.extract("7")
    assert extractor.extract("7").accepted


def test_numbers_keep_every_digit(model):
    numbers = [0.1, Decimal("0.10000000000000000001"), 10**30]
    # The model would write other numbers, which may count as clipping.
    extractor = mw.Extractor({"const": numbers}, model, threads=1, accept_clipped=True)
    assert extractor.extract("numbers").value == numbers


@pytest.mark.parametrize("use_adapter", [False, True])
def test_parsed_and_check_keep_every_digit_of_a_decimal(model, use_adapter):
    amount = Decimal("12345678901234567890.12")
    value = {"amounts": [amount], "ratio": Decimal("0.10000000000000000001"), "day": "2024-07-26"}

    class Payment(pydantic.BaseModel, strict=True):
        amounts: list[Decimal]
        ratio: float
        day: datetime.date

    checked = []
    schema = pydantic.TypeAdapter(Payment) if use_adapter else Payment
    schema.json_schema = schema.model_json_schema = lambda: {"const": value}
    options = {"threads": 1, "accept_clipped": True, "grounding": False}
    result = mw.Extractor(schema, model, check=checked.append, **options).extract("a payment")
    expected = Payment(amounts=[amount], ratio=0.1, day=datetime.date(2024, 7, 26))
    assert [result.parsed, *checked] == [expected, expected]


def test_a_table_or_a_mapping_is_refused(extractor):
    class DataFrame:
        columns = ("text",)

        def __iter__(self):
            return iter(self.columns)

    for texts in [DataFrame(), {"text": [QUESTION]}]:
        with pytest.raises(TypeError, match="pass one column"):
            extractor.extract_many(texts)


@pytest.mark.parametrize("error_type", [OSError, TypeError])
def test_texts_before_an_input_error_are_extracted(extractor, error_type):
    def read_texts():
        yield from [QUESTION, "Is it cold in Oslo?"]
        if error_type is OSError:
            raise OSError("the read failed")
        yield 3

    delivered = []
    with pytest.raises(error_type) as raised:
        extractor.extract_many(read_texts(), on_result=delivered.append)
    assert [result.value["city"] for result in delivered] == ["Shanghai", "Oslo"]
    assert raised.value.partial_results == delivered
    assert extractor.extract(QUESTION).accepted


def test_a_bound_method_as_check_does_not_leak_the_extractor(model):
    class Owner:
        def __init__(self):
            self.extractor = mw.Extractor({"const": 7}, model, check=self.check_value, threads=1)

        def check_value(self, value):
            return value == 7

    owner = Owner()
    assert owner.extractor.extract("7").accepted
    reference = weakref.ref(owner.extractor)
    del owner
    gc.collect()
    assert reference() is None


def test_a_callback_cannot_reenter_its_extractor(extractor):
    with pytest.raises(RuntimeError, match="already running"):
        extractor.extract_many([""], on_result=lambda _: extractor.extract(""))
    assert extractor.extract("").stage == "empty"


def test_invalid_arguments_name_their_cause(city, model, tmp_path):
    broken = tmp_path / "broken.gguf"
    broken.write_text("not a model")
    for path in [broken, tmp_path / "missing.gguf"]:
        with pytest.raises(mw.ModelError, match=path.name):
            mw.Extractor(city, path)
    with pytest.raises(mw.ModelError, match="LoRA adapter"):
        mw.Extractor(city, model, lora=broken)
    with pytest.raises(mw.ModelError, match="context length"):
        mw.Extractor(city, model, context_length=10**6)
    with pytest.raises(mw.SchemaError, match="/type"):
        mw.Extractor({"type": "str"}, broken)
    with pytest.raises(mw.SchemaError, match="example 1"):
        mw.Extractor(city, model, examples=[{"text": "Oslo", "expected": {"town": "Oslo"}}])
    example = {"text": "Oslo", "expected": {"city": "Oslo"}}
    for argument, cause in [
        ({"today": "2026-02-30"}, "date"),
        ({"date_order": "ydm"}, "dmy"),
        ({"time_zone": "Mars/Olympus"}, "time_zone"),
        ({"threads": 0}, "threads"),
        ({"retries": -1}, "retries"),
        ({"top_p": 1.5}, "top_p"),
        ({"without": ["kernels"]}, "custom-kernels"),
        ({"examples": [example, {"text": "Oslo"}]}, "example 2"),
        ({"examples": [example] * 100_001}, "over the limit"),
    ]:
        with pytest.raises(ValueError, match=cause):
            mw.Extractor(city, model, **argument)
    for argument in [{"temperature": "0.5"}, {"retries": 1.5}, {"grounding": "no"}]:
        with pytest.raises(TypeError, match=next(iter(argument))):
            mw.Extractor(city, model, **argument)


@pytest.mark.parametrize("without", ["custom-kernels", ["drafts", "custom-kernels"]])
def test_settings_accept_each_documented_type(city, model, without):
    today = datetime.datetime(2024, 7, 26, 12, 30, tzinfo=datetime.UTC)
    settings = {"temperature": 1, "top_p": 0, "seed": -1, "today": today, "without": without}
    settings |= {"date_order": "dmy", "time_zone": ZoneInfo("Asia/Shanghai")}
    result = mw.Extractor(city, model, threads=1, **settings).extract(QUESTION)
    assert result.value == {"city": "Shanghai"}


def test_a_result_under_the_minimum_confidence_has_a_candidate_value(city, model):
    result = mw.Extractor(city, model, threads=1, min_confidence=1).extract(QUESTION)
    assert (result.stage, result.candidate_value) == ("low_confidence", {"city": "Shanghai"})
    assert 0 < result.confidence[""] == result.confidence["/city"] < 1
    with pytest.raises(ValueError, match="candidate_value"):
        _ = result.value
