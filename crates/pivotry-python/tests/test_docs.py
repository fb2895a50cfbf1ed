"""The manual's examples print what they show, and its table of calls is true."""

import doctest
import re
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pytest

import pivotry


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/spark.md"])
def test_the_examples(page, root, tmp_path, monkeypatch, request):
    (tmp_path / "testdata").symlink_to(root / "testdata")
    names = {"spark": request.getfixturevalue("spark")} if "spark" in page else {}
    monkeypatch.chdir(tmp_path)
    examples = "\n".join(re.findall(r"```pycon\n(.*?)```", (root / page).read_text(), re.DOTALL))
    results = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(examples, names, page, page, 0))
    assert results.attempted > 0
    assert results.failed == 0


def cells(frame):
    """The rows in any order, with 'Total' for pandas' 'All'."""
    rows = pivotry.convert(frame).to_dict("records")
    spelt = [
        {key: str(float(value) if isinstance(value, int | Decimal) else value) for key, value in row.items()}
        for row in rows
    ]
    return sorted(str(sorted(row.items())).replace("All", "Total").replace("None", "nan") for row in spelt)


def test_the_calls_of_other_tools_give_the_same(root):
    frame = pd.DataFrame(
        {
            "id": [1, 2, 3, 4, 5],
            "store": ["Quay", "Mill", "Quay", "Mill", "Quay"],
            "month": ["jan", "jan", "feb", "feb", "jan"],
            "amount": [7, 15, 40, 3, 1],
            "wk1": [1, None, 3, 4, 5],
            "wk2": [6.0, 7, 8, 9, 10],
            "tags": [["a", "b"], [], ["c"], ["a"], ["b"]],
        }
    )
    table = re.findall(r"^\| (\w+) \| `(.*)` \| `(.*)` \|$", (root / "docs/python.md").read_text(), re.MULTILINE)
    assert {tool for tool, _, _ in table} == {"Polars", "pandas", "tidyr", "DuckDB"}
    database = duckdb.connect()
    database.register("df", frame)
    tools = {
        "Polars": lambda call: eval(call, {"df": pl.DataFrame(frame), "pl": pl}).to_pandas(),
        "pandas": lambda call: eval(call, {"df": frame, "pd": pd}),
        "DuckDB": lambda query: pivotry.convert(database.sql(query)).to_pandas(),
    }
    for tool, theirs, ours in table:
        result = eval(f"pivotry.{ours}", {"df": frame, "pivotry": pivotry})
        # R is not at hand, so tidyr's rows show only that our call runs.
        assert len(result) > 0 if tool == "tidyr" else cells(result) == cells(tools[tool](theirs)), ours
