"""Types as schemas, data frames, and runs from a file to a file."""

import dataclasses
import datetime
import pickle
import socket
from typing import Literal, NotRequired, TypedDict

import openpyxl
import pandas as pd
import pydantic
import pytest

import maskwright as mw

# The schema allows one value, so the model does not matter.
VALUE = {
    "name": "=1+1",
    "count": 3,
    "price": 6.5,
    "serial": 12345678901234567890123,
    "is_paid": True,
    "day": "2021-03-05",
    "sent": "2021-03-05T14:30:00+08:00",
    "buyer": {"zip": "01234"},
    "tags": ["a", "b"],
}
FIELDS = (
    "name, count:int, price:number, serial:int, is_paid:bool, day:date, sent:datetime, "
    "buyer:{zip}, tags:[str]"
)


@pytest.fixture(scope="module")
def extractor(model):
    schema = mw.generate_schema(fields=FIELDS) | {"const": VALUE}
    return mw.Extractor(schema, model, threads=1, grounding=False)


class Item(pydantic.BaseModel):
    size: Literal["S"]


@dataclasses.dataclass
class Order:
    size: Literal["S"]


class Line(TypedDict):
    size: Literal["S"]


class Cart(TypedDict):
    lines: list[Line] | None
    note: NotRequired[str]


@dataclasses.dataclass
class Server:
    connections: list[socket.socket]


@pytest.mark.parametrize(
    ("annotation", "valid", "invalid"),
    [
        (list[Item], '[{"size":"S"}]', '{"size":"S"}'),
        (Literal["rain", "sun"], '"sun"', '"fog"'),
        (Order, '{"size":"S"}', "{}"),
        (Cart, '{"lines":[{"size":"S"}]}', '{"lines":[{}]}'),
        (list[Line], '[{"size":"S"}]', '[{"size":"M"}]'),
    ],
)
def test_an_annotation_is_a_schema(vocabulary, annotation, valid, invalid):
    constraint = mw.Constraint(annotation, vocabulary)
    matcher = constraint.matcher()
    matcher.advance_bytes(valid.encode())
    assert matcher.is_complete()
    with pytest.raises(mw.MatchError):
        constraint.matcher().advance_bytes(invalid.encode())


def test_an_error_in_a_schema_has_its_location():
    with pytest.raises(mw.SchemaError, match=r"^Server\.connections: socket has no JSON Schema"):
        mw.Extractor(Server, "absent.gguf")
    with pytest.raises(mw.SchemaError, match="fields: character 3"):
        mw.Extractor(fields="a:nmber", model="absent.gguf")


def test_a_result_has_an_instance_and_can_be_pickled(model):
    result = mw.Extractor(Order, model, threads=1).extract("Size S, please.")
    copy = pickle.loads(pickle.dumps(result))
    assert (type(copy), copy, copy.parsed) == (mw.Result, result, Order("S"))


def test_a_data_frame_gets_typed_columns_and_keeps_its_index(extractor, capsys):
    frame = pd.DataFrame(
        {"name": ["a", None], "body": ["b", float("nan")]}, index=pd.Index([7, 7], name="key")
    )
    results = extractor.extract_dataframe(frame, ["name", "body"])
    assert "2/2" in capsys.readouterr().err
    pd.testing.assert_frame_equal(results[["name", "body"]], frame)
    assert results.iloc[0, 2:].to_dict() == {
        "stage": "accepted",
        "value.name": "=1+1",
        "count": 3,
        "price": 6.5,
        "serial": VALUE["serial"],
        "is_paid": True,
        "day": pd.Timestamp("2021-03-05"),
        "sent": pd.Timestamp("2021-03-05T06:30:00Z"),
        "buyer.zip": "01234",
        "tags": ["a", "b"],
        "notes": "",
    }
    assert "".join(dtype.kind for dtype in results.dtypes["count":"sent"]) == "ifObMM"
    assert results.iloc[1]["stage"] == "empty"
    assert results.iloc[1]["value.name":"tags"].isna().all()

    exploded = extractor.extract_dataframe(frame[["body"]], explode="tags", progress=False)
    assert (list(exploded.index), list(exploded["tags"][:2])) == ([7, 7, 7], ["a", "b"])
    assert len(extractor.extract_dataframe(frame[:0], "body", progress=False)) == 0
    with pytest.raises(ValueError, match="no column 'text'"):
        extractor.extract_dataframe(frame)


def test_another_library_writes_the_input_and_reads_the_workbook(extractor, tmp_path):
    source, output = tmp_path / "tickets.xlsx", tmp_path / "results.xlsx"
    workbook, opened = openpyxl.Workbook(), datetime.datetime(2021, 1, 2, 3, 4, 5)
    for row in [["Tickets"], [], ["id", "opened", "text"], ["007", opened, "a"], [8, None, "=A1"]]:
        workbook.active.append(row)
    workbook.active.append([9.5, None, "+b"])
    workbook.save(source)

    assert extractor.extract_file(source, output, limit=1).stage_counts == {"accepted": 1}
    statistics = extractor.extract_file(source, output)
    assert (statistics.stage_counts, statistics.record_count) == ({"accepted": 2, "empty": 1}, 3)

    sheet = openpyxl.load_workbook(output).active
    header, first, rejected, last = sheet.iter_rows()
    assert {name.value: cell.value for name, cell in zip(header, first, strict=True)} == {
        "id": "007",
        "opened": opened,
        "text": "a",
        "stage": "accepted",
        "name": "=1+1",
        "count": 3,
        "price": 6.5,
        "serial": str(VALUE["serial"]),
        "is_paid": True,
        "day": datetime.datetime(2021, 3, 5),
        "sent": datetime.datetime(2021, 3, 5, 14, 30),
        "buyer.zip": "01234",
        "tags": '["a", "b"]',
        "notes": None,
    }
    assert first[10].number_format.endswith('"+08:00"')
    assert (rejected[0].value, last[0].value, last[2].value) == (8, 9.5, "+b")
    assert "a formula without a stored result" in rejected[-1].value
    assert all(cell.data_type != "f" for row in sheet.iter_rows() for cell in row)
    assert sheet.freeze_panes == "A2"
    fills = [{cell.fill.fill_type for cell in row} for row in (first, rejected, last)]
    assert fills == [{None}, {"solid"}, {None}]


def test_a_file_run_resumes_after_an_exception_with_its_stored_date(model, tmp_path):
    source, output = tmp_path / "in.csv", tmp_path / "out.jsonl"
    source.write_text("text\na\nb\nc\n")
    values = []

    def check(value):
        values.append(value)
        if len(values) == 3:
            raise KeyboardInterrupt

    options = {"fields": "size:S|M", "model": model, "threads": 1, "parallel": 1, "check": check}
    with pytest.raises(KeyboardInterrupt):
        mw.Extractor(**options, today="2020-01-01").extract_file(source, output)
    extractor = mw.Extractor(**options)
    assert extractor.extract_file(source, output).record_count == 3
    assert len(values) == 4
    with pytest.raises(mw.FileError, match="would overwrite it"):
        extractor.extract_file(source, source)


def test_examples_come_from_a_table(model, tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text("body,size\nsmall,S\nlarge,L\n")
    assert list(mw.generate_schema(examples=path, column="body")["properties"]) == ["size"]
    with pytest.raises(mw.SchemaError, match=r"labels.csv: example 2 .* \(line 3\)"):
        mw.Extractor(fields="size:S|M", model=model, examples=path, column="body")
