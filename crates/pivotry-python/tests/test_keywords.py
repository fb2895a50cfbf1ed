"""Keywords are a job's keys, and messages name them."""

import datetime
import decimal
import inspect
import json
import pickle

import numpy as np
import pyarrow as pa
import pytest

import pivotry
from pivotry._errors import in_keywords
from pivotry._options import ReadOptions, WriteOptions


def test_the_keywords_are_the_keys_of_job_files(root):
    definitions = json.loads((root / "docs/job.schema.json").read_text())["definitions"]

    def same(keywords, definition):
        return {keyword.removesuffix("_") for keyword in keywords} == set(definitions[definition]["properties"])

    for step in (pivotry.pivot, pivotry.unpivot, pivotry.explode, pivotry.aggregate, pivotry.spread):
        keywords = inspect.signature(step).parameters.keys()
        assert same(keywords - {"source", "output", "options"}, step.__name__.title())
        assert all(f"{keyword}: " in step.__doc__ for keyword in keywords)
    assert same(ReadOptions.__optional_keys__, "ReadOptions")
    assert same(WriteOptions.__optional_keys__, "WriteOptions")


def test_each_step_takes_its_keys(sales):
    tagged = pa.table({"id": [1, 2], "tags": ["a; b", None]})
    exploded = pivotry.explode(tagged, column="tags", as_="tag", split=";", trim=True, position="at", drop_empty=True)
    assert exploded.to_pydict() == {"id": [1, 1], "tag": ["a", "b"], "at": [0, 1]}
    spread = pivotry.spread(sales, by="store", columns="amount", size=2, bare_first=True)
    assert spread.to_pydict() == {"store": ["Quay", "Mill", "Quay"], "amount": [7, 15, 3], "amount_1": [40, None, None]}
    long = pivotry.unpivot(spread, keep=[], sets={"n": ("amount", "amount_1")}, drop_nulls=True)
    assert long.to_pydict() == {"n": [7, 40, 15, 3]}
    wide = pivotry.pivot(sales, by=[], on="month", agg="max(amount)", names="m_{value}", totals="column")
    assert wide.to_pylist() == [{"m_feb": 40, "m_jan": 15, "m_Total": 40}]


def test_rows_are_filtered_first_and_sorted_last(sales):
    top = pivotry.aggregate(sales, by="store", agg="sum(amount) as n", where="amount < 40", sort="-n", limit=1)
    assert top.to_pylist() == [{"store": "Mill", "n": 15}]


@pytest.mark.parametrize(
    "name", ["a, b", 'say "x"', "it's", "${x}", "$${x}", "a.b", "null", "#: {", "\\n\n\x7f", "sum(x)", "😀", " a"]
)
def test_any_name_stays_a_name(name):
    table = pa.table({name: ["p", "q"], "k": [1, 1]})
    assert pivotry.pivot(table, by="k", on=name).column_names == ["k", "p", "q"]
    assert pivotry.aggregate(table, by=["k", name]).column_names == ["k", name]
    assert pivotry.unpivot(table, columns=[name])["variable"].to_pylist() == [name, name]
    assert pivotry.run([{"select": [name]}], table).column_names == [name]
    assert pivotry.pivot(pa.table({"x": [name]}), on="x", values=[name]).to_pylist() == [{name: 1}]


@pytest.mark.parametrize(
    "values",
    [
        [datetime.date(2025, 3, 1), None],
        [datetime.datetime(2025, 3, 1, 12, 30), datetime.datetime(2020, 1, 1)],
        [decimal.Decimal("2.50"), decimal.Decimal("1.00")],
        [True, False],
        np.array([2**62 + 1, 3]),
        pa.array([0.1, 1e300]),
    ],
)
def test_values_are_pythons_own(values):
    assert list(pivotry.pivot(pa.table({"x": values}), on="x", values=values).to_pylist()[0].values()) == [1, 1]


def test_files_are_read_as_the_keywords_say(tmp_path):
    (tmp_path / "in.txt").write_text("zip|n\n1234|NA\n")
    read = pivotry.convert(tmp_path / "in.txt", from_="csv", delimiter="|", null="NA", type={"zip": "text"})
    assert read.to_pyarrow().to_pylist() == [{"zip": "1234", "n": None}]


def test_a_job_file_takes_parameters_and_overrides(sales, tmp_path):
    (tmp_path / "in.csv").write_text("store;amount\nQuay;NA\nQuay;5\n")
    job = tmp_path / "job.yaml"
    job.write_text("input: in.csv\nread: {delimiter: ;}\nsteps:\n  - aggregate: {agg: '${f}(amount) as n'}\n")
    assert pivotry.run(job, params={"f": "sum"}, null="NA").to_pyarrow()["n"].to_pylist() == [5]
    assert pivotry.run(job, sales, params={"f": "max"})["n"].to_pylist() == [40]
    with pytest.raises(pivotry.JobError, match=r"job.yaml:4: .*\nhelp: give it with params=\{'f': 'VALUE'\}"):
        pivotry.run(job)


def test_a_job_may_be_another_products(sales):
    job = {"staticColumns": "store", "pivotColumn": "amount", "aggregateType": "Sum"}
    assert pivotry.run(job, sales)["Generated"].to_pylist() == [50, 15]


def test_an_incremental_job_keeps_its_state(sales, tmp_path):
    pivotry.convert(sales, output=tmp_path / "in.csv")
    job = {"input": tmp_path / "in.csv", "incremental": True, "steps": [{"aggregate": {"agg": "count(*)"}}]}
    updates = [pivotry.run(job, output=tmp_path / "n.csv").update["kind"] for _ in range(2)]
    assert updates == ["merged", "unchanged"]


def test_errors_have_the_programs_words_and_pythons_keywords(sales):
    with pytest.raises(pivotry.DataError) as caught:
        pivotry.pivot(sales, by="store", on="month", agg="amount")
    assert str(caught.value) == (
        "only(amount) found a second row for store = 'Quay', month = 'jan'\n"
        "help: say how to combine the rows, for example agg='sum(amount)'"
    )
    assert pickle.loads(pickle.dumps(caught.value)).kind == "SecondValue"


@pytest.mark.parametrize(
    ("keywords", "kind", "words"),
    [
        ({"on": "monht"}, pivotry.SchemaError, "did you mean 'month'"),
        ({"on": "month", "totals": "rows"}, pivotry.JobError, "did you mean 'row'"),
        ({"on": "month", "max_columns": -1}, pivotry.JobError, "'max_columns' takes a whole number"),
        ({"on": "month", "threads": -1}, pivotry.JobError, "`threads` must be"),
        ({"on": "month", "memory_limit": "much"}, pivotry.JobError, "not a size"),
        ({"on": "month", "delimiter": ";"}, pivotry.JobError, "the source is no path"),
        ({"on": "month", "compression": "zstd"}, pivotry.JobError, "there is no `output`"),
        ({"on": "month", "output": f"{__file__}/out.csv"}, pivotry.FileError, "out.csv"),
        ({"on": "month", "index": "store"}, TypeError, "unexpected keyword argument 'index'"),
        ({"on": "month", "agg": sum}, TypeError, "an expression as text"),
        ({"on": {"month"}}, TypeError, "no order"),
    ],
)
def test_mistakes_are_named(sales, keywords, kind, words):
    with pytest.raises(kind, match=words):
        pivotry.pivot(sales, **keywords)


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("such as --cast text or --cast float, or", "such as cast='text' or cast='float', or"),
        ("with --type 'a b=float' --rejects FILE", "with type={'a b': 'float'} rejects='FILE'"),
        ("keep fewer rows with --limit or --where, or", "keep fewer rows with `limit` or `where`, or"),
        ("leave it out with --skip-units", "leave it out with skip_units=True"),
        ("--skip-footer 0 keeps it", "skip_footer=0 keeps it"),
        ("--partition-by writes a folder", "`partition_by` writes a folder"),
        ("with --table NAME=PATH;", "with tables={'NAME': 'PATH'};"),
        ("with --from json", "with from_='json'"),
        ("name files with -i and -o", "name files with `source` and `output`"),
        ("it's the value 'x --agg y' in a--b", "it's the value 'x --agg y' in a--b"),
    ],
)
def test_flags_become_keywords(flags, keywords):
    assert in_keywords(flags) == keywords


def test_warnings_point_at_the_call(sales):
    with pytest.warns(pivotry.PivotryWarning, match="left 1 row out") as caught:
        pivotry.pivot(sales, by="store", on="month", values=["jan"])
    assert [warning.filename for warning in caught] == [__file__]
    with pytest.warns(pivotry.PivotryWarning, match="left 1 row out"):
        pivotry.pivot(sales.to_reader(), by="store", on="month", values=["jan"]).read_all()


def test_a_query_reads_its_source_and_other_tables(sales, tmp_path):
    (tmp_path / "stores.csv").write_text("store,town\nQuay,Oake\nMill,Pim\n")
    query = "SELECT town, sum(amount) AS n, '${x}' AS x FROM sales JOIN stores USING (store) GROUP BY town ORDER BY n"
    expected = {"town": ["Pim", "Oake"], "n": [15, 50], "x": ["${x}"] * 2}
    assert pivotry.sql(query, sales, as_="sales", tables={"stores": tmp_path / "stores.csv"}).to_pydict() == expected
    streamed = pivotry.sql(query, sales.to_reader(), as_="sales", tables="stores", data=tmp_path)
    assert streamed.read_all().to_pydict() == expected


def test_the_result_is_selected_before_it_is_filtered():
    orders = pa.table({"item": [{"units": 1}, {"units": 3}]})
    result = pivotry.aggregate(orders, by="item", flatten=True, select="item.units * 2 as n", having="n > 2")
    assert result.to_pylist() == [{"n": 6}]


def test_having_filters_the_result_and_where_the_input(sales):
    summed = {"by": "store", "agg": "sum(amount) as amount"}
    assert pivotry.aggregate(sales, **summed, having="amount > 20").to_pylist() == [{"store": "Quay", "amount": 50}]
    both = pivotry.aggregate(sales, **summed, where="amount < 20", having=["amount > 8", "amount < 12"])
    assert both.to_pylist() == [{"store": "Quay", "amount": 10}]


@pytest.mark.parametrize("keyword", ["where", "having"])
def test_a_mask_is_no_condition(sales, keyword):
    mask = [True, False, True, True]
    for given in (mask, pa.array(mask)):
        with pytest.raises(TypeError, match=f"`{keyword}` takes a condition as text"):
            pivotry.convert(sales, **{keyword: given})


def test_an_exception_shows_no_secret_of_a_url(sales):
    url = "https://me:hush@localhost/a.csv?sig=hush"
    for steps in ([{"sql": f"SELECT * FROM '{url}'"}], [{"limit": url}]):
        with pytest.raises(pivotry.JobError, match="localhost/a.csv") as caught:
            pivotry.run(steps, sales)
        assert "hush" not in str(caught.value)
