"""Which objects a URL stands for."""

from concurrent.futures import ThreadPoolExecutor

import pytest

NAMES = [
    "t/y=2024/a.csv",
    "t/y=2025/city=S%C3%A3o/b c+#%41é漢.csv",
    "t/_SUCCESS",
    "t/.hidden/c.csv",
    "t/_tmp/d.csv",
    "t/out.csv/part-0.csv",
    "t-2/e.csv",
    "v[1]/f.csv",
    "v1/g.csv",
    "top.csv",
]
INPUTS = ["t", "t/", "t/*", "t/**/*.csv", "t/y=*/?.csv", "t/_tmp/*", "t/_t*/*", "t*", "*.csv", "t/*.csv", "v[1]/*.csv"]


def test_folders_and_globs_give_what_they_give_on_disk(pivotry, folder, tmp_path):
    for number, name in enumerate(NAMES):
        folder.put(name, f"n\n{number}\n")
        (tmp_path / "copy" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "copy" / name).write_text(f"n\n{number}\n")
    folder.put("t/empty/", "")
    for given in [*INPUTS, "v[12]", "v[1]/f.csv", NAMES[1]]:
        local = pivotry("convert", f"copy/{given}", "--filename", "file").replace("copy/", f"{folder.url}/")
        assert pivotry("convert", f"{folder.url}/{given}", "--filename", "file") == local, given


def test_a_glob_lists_only_its_fixed_start(pivotry, proxy, folder):
    for name in ("2024-1.csv", "2025-1.csv", "2025-old/1.csv"):
        folder.put(name, "n\n1\n")
    assert pivotry("convert", f"{folder.url}/2025-*.csv") == "n\n1\n"
    assert proxy.count("list-type", "2025-", "delimiter") == 1
    assert proxy.count("list-type") == proxy.count("list-type", "delimiter")


def test_many_objects_are_listed_in_pages_and_fetched_at_once(pivotry, proxy, folder):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: folder.put(f"{n:04}.csv", f"n\n{n}\n"), range(1100)))
    proxy.delay = 0.03
    proxy.expect_together(64, lambda request: request.path.endswith(".csv"))
    assert pivotry("convert", folder.url).split() == ["n", *map(str, range(1100))]
    assert proxy.count("continuation-token") == 1
    assert proxy.count(".csv") <= 1101


@pytest.mark.parametrize("mark", ["_delta_log/0.json", ".hoodie/hoodie.properties", "metadata/v1.metadata.json"])
def test_tables_are_refused(pivotry, folder, mark):
    folder.put(f"t/{mark}", "{}")
    files = [folder.put(f"t/data/y=1/{n}.csv", "n\n1\n") for n in range(2)]
    for inputs in ([folder.url], [f"{folder.url}/t/data/y=1/*.csv"], [f"{folder.url}/t/data"], files):
        assert f"{folder.url}/t is a" in pivotry.error("convert", *inputs)
    assert pivotry("convert", files[0]) == "n\n1\n"


def test_mistakes_are_named(pivotry, folder):
    sales = folder.put("sales.csv", "n\n1\n")
    assert f"no such object\nhelp: did you mean {sales}?" in pivotry.error("convert", f"{folder.url}/sale.csv")
    assert "found no files in" in pivotry.error("convert", f"{folder.url}/*.tsv")
    assert "no such bucket" in pivotry.error("convert", "s3://shoppe/sales.csv")
    assert "no such bucket" in pivotry.error("convert", "absent.csv", "-o", "s3://shoppe/sales.csv")
    assert "unknown scheme" in pivotry.error("convert", "hdfs://shop/sales.csv")


def test_the_data_folder_may_be_a_url(pivotry, folder, tmp_path):
    folder.put("a.csv", "n\n1\n")
    folder.put("b/0.csv", "n\n2\n")
    (tmp_path / "job.yaml").write_text("tables: {input: ['*'], output: all, name_column: t}\nsteps: []")
    pivotry("run", "job.yaml", "--data", folder.url)
    assert pivotry("convert", f"{folder.url}/all.parquet") == "n,t\n1,a\n2,b\n"
