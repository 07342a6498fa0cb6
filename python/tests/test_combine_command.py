"""`bregot combine` on Parquet files, and the commands of its tutorial."""

import os
import re
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

ROOT = Path(__file__).parents[2]
PROGRAMS = Path(os.environ.get("BREGOT_PROGRAMS", "")).absolute()
pytestmark = pytest.mark.skipif(
    not (PROGRAMS / "bregot").is_file(), reason="needs the build's programs"
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BREGOT_PARQUET_PYTHON", sys.executable)
    paths = [PROGRAMS, Path(sys.executable).parent, os.environ["PATH"]]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, paths)))


def shell(line, status=0):
    done = subprocess.run(["bash", "-ec", line], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done


def read_csv(path):
    texts = pyarrow.csv.ConvertOptions(column_types={"location": pa.string()})
    return pyarrow.csv.read_csv(path, convert_options=texts)


def backtest(**columns):
    usual = {"unique_id": ["a", "a"], "ds": [2, 3], "cutoff": [1, 2]}
    return pa.table(usual | {"ets": [1.0, 2.0], "arima": [2.0, 4.0]} | columns)


def combined(table, options="--rule mean"):
    pq.write_table(table, "cv.parquet")
    shell(f"bregot combine cv.parquet --output mixed.parquet {options}")
    return pq.read_table("mixed.parquet")


@pytest.mark.parametrize("kind", [pa.float64(), pa.string(), pa.null()])
def test_a_hubs_medians_get_rows_of_quantiles(kind):
    table = pa.table(
        {"model_id": ["m", "m"], "reference_date": [1, 2], "target_end_date": [2, 3]}
        | {"output_type": ["median"] * 2, "output_type_id": pa.nulls(2, kind)}
        | {"value": [10.0, 20.0], "observation": [11.0, None]}
    )
    out = combined(table, "--output-type median --interval 0.9")
    assert out.column_names == table.column_names
    assert out["output_type"].to_pylist() == ["quantile"] * 4
    assert out["output_type_id"].cast(pa.float64()).to_pylist() == [0.5, 0.05, 0.5, 0.95]
    assert out["value"].to_pylist() == pytest.approx([10, 15.877, 20, 24.123], abs=1e-3)


def test_a_hub_gives_the_same_bits_in_any_formats():
    shell(f"python {ROOT}/examples/make_hub.py . 12")
    job = "bregot combine model-output/ --outcomes target-data "
    shell(job + "--state csv.state --output csv.parquet --weights csv.csv")
    for number, path in enumerate(sorted(Path().glob("*-*/**/*.csv"), reverse=True)):
        if number % 4 == 3:
            continue
        table = read_csv(path)
        if number % 4 == 1:
            types = {"output_type_id": pa.string(), "horizon": pa.int32()}
            types["reference_date"] = pa.timestamp("ns")
            table = table.cast(pa.schema((f.name, types.get(f.name, f.type)) for f in table.schema))
            table = table.select(table.column_names[::-1])
        if number % 4 == 2:
            pyarrow.feather.write_feather(table, path.with_suffix(".arrow"))
        else:
            codec = "zstd" if number % 4 else "snappy"
            pq.write_table(table, path.with_suffix(".parquet"), compression=codec)
        path.unlink()
    shell(job + "--state mixed.state --output mixed.csv --weights mixed.parquet")

    assert Path("mixed.state").read_bytes() == Path("csv.state").read_bytes()
    output = pq.read_table("csv.parquet")
    assert output.schema.field("reference_date").type == pa.date32()
    assert output["location"].unique().to_pylist() == ["06", "12", "36", "48"]
    same = ["model_id", "location", "target_end_date", "horizon", "output_type_id", "value"]
    assert output.select(same) == read_csv("mixed.csv").select(same)
    assert pq.read_table("mixed.parquet")["weight"] == read_csv("csv.csv")["weight"]


def test_a_long_table_keeps_its_schema_and_repeats_itself():
    models = pa.array(["z", "b"] * 2).dictionary_encode().cast(pa.dictionary(pa.int8(), "string"))
    table = pa.table(
        {
            "reference_date": [date(2024, 1, 6)] * 4,
            "model_id": models,
            "horizon": pa.array([-1] * 4, pa.int32()),
            "target_end_date": pa.array([date(2023, 12, 30)] * 4, pa.date32()),
            "location": pa.array(["06"] * 4, pa.large_string()),
            "output_type": ["quantile"] * 4,
            "output_type_id": pa.array([0.025, 0.025, 0.975, 0.975], pa.float32()),
            "value": pa.array([1, 2, 3, 6], pa.float32()),
        }
    )
    Path("hub").mkdir()
    pq.write_table(table, "hub/teams.parquet")
    line = "bregot combine hub --rule mean --output hub/ours.parquet"
    shell(line)
    first = Path("hub/ours.parquet").read_bytes()
    output = pq.read_table("hub/ours.parquet")
    assert output.schema == pq.read_schema("hub/teams.parquet")
    assert output["model_id"].to_pylist() == ["bregot-ensemble"] * 2
    assert output["value"].to_pylist() == [1.5, 4.5]
    keys = ["model_id", "value"]
    assert output.drop_columns(keys) == table.drop_columns(keys).take([0, 2])
    shell(line)
    assert Path("hub/ours.parquet").read_bytes() == first
    assert shell("bregot combine hub --rule mean --output -").stdout.endswith(
        "\n2024-01-06,bregot-ensemble,-1,2023-12-30,06,quantile,0.975,4.5\n"
    )


def test_a_wide_table_keeps_every_column():
    # The same time on a clock in Paris, before and after the end of summer time.
    hours = [datetime(2024, 10, 27, 0, 30, tzinfo=UTC) + timedelta(hours=h) for h in (-1, 0, 1)]
    zoned = pa.timestamp("ns", "Europe/Paris")
    table = backtest(
        unique_id=pa.DictionaryArray.from_arrays([1, 1], ["z", "a"], ordered=True),
        ds=pa.array(hours[1:], zoned),
        cutoff=pa.array(hours[:2], zoned),
        y=pa.array([7, None], pa.int16()),
        ets=[0.1 + 0.2, 5e-324],
        arima=[Decimal("0.30"), None],
        lead=[timedelta(hours=1)] * 2,
        tags=[["x"], None],
        holiday=[True, False],
        remark=["", None],
    )
    output = combined(table, "--rule median --exclude arima")
    assert output.drop_columns("bregot") == pq.read_table("cv.parquet")
    assert output["bregot"] == table["ets"]
    written = shell("bregot combine cv.parquet --output -").stdout
    assert "\na,2024-10-27 01:30:00Z,2024-10-27 00:30:00Z," in written


def test_whole_numbers_combine_to_fractions():
    table = backtest(ets=[1, 2], arima=pa.array([2, -999], pa.int32()))
    assert combined(table, "--missing -999")["bregot"].to_pylist() == [1.5, 2]


def test_frames_come_back_as_they_were_saved():
    frame = backtest().to_pandas().astype({"ets": "float32", "arima": "float32"})
    frame = frame.set_index("unique_id")
    frame.to_parquet("pandas.parquet")
    kinds = {"unique_id": pl.Enum(["b", "a"]), "ds": pl.UInt8}
    polar = pl.from_arrow(backtest()).cast(kinds)
    polar.write_parquet("polars.parquet")
    for name in ("pandas", "polars"):
        shell(f"bregot combine {name}.parquet --rule mean --output {name}-out.parquet")
    expected = frame.assign(bregot=(frame.ets + frame.arima) / 2)
    pd.testing.assert_frame_equal(pd.read_parquet("pandas-out.parquet"), expected)
    assert pl.read_parquet("polars-out.parquet").drop("bregot").schema == polar.schema


def test_errors_name_the_file_and_row():
    pq.write_table(backtest(ets=[1, float("inf")]), "cv.parquet")
    assert "cv.parquet row 2" in shell("bregot combine cv.parquet --output out.csv", 2).stderr
    Path("cut.parquet").write_bytes(Path("cv.parquet").read_bytes()[:-9])
    error = shell("bregot combine cut.parquet --output out.csv", 2).stderr
    assert re.fullmatch(r"bregot: error: cannot read cut\.parquet: .*Parquet.*\n", error)
    assert not Path("out.csv").exists()


def test_one_python_serves_all_files_and_imports_nothing_from_here(monkeypatch):
    Path("cv").mkdir()
    for number in range(20):
        pq.write_table(backtest(unique_id=[str(number)] * 2), f"cv/{number}.parquet")
    pq.write_table(backtest().slice(0, 0), "cv/none.parquet")
    for module in ("pyarrow", "dataclasses"):
        Path(f"{module}.py").write_text("raise SystemExit('imported from here')")
    Path("python3").write_text(f'#!/bin/sh\necho >> starts\nexec "{sys.executable}" "$@"\n')
    Path("python3").chmod(0o755)
    monkeypatch.delenv("BREGOT_PARQUET_PYTHON")
    shell('PATH="$PWD:$PATH" bregot combine cv --output out.parquet --weights w.parquet')
    assert Path("starts").read_text() == "\n"
    assert pq.read_table("out.parquet")["bregot"].to_pylist() == [1.5, 3] * 20


def test_without_pyarrow_it_says_what_to_install():
    pq.write_table(backtest(), "cv.parquet")
    Path("bare").write_text(f'#!/bin/sh\nexec "{sys.executable}" -I -S "$@"\n')
    Path("bare").chmod(0o755)
    for python, cause in (("./bare", "No module named 'pyarrow'"), ("./absent", "No such file")):
        error = shell(f"BREGOT_PARQUET_PYTHON={python} bregot combine cv.parquet", 1).stderr
        assert cause in error and "pip install pyarrow" in error


def test_the_tutorial_prints_what_it_shows():
    Path("examples").symlink_to(ROOT / "examples")
    blocks = re.findall(r"```(\w*)\n(.*?)```", (ROOT / "docs/hub-tutorial.md").read_text(), re.S)
    assert len(blocks) > 8
    printed = ""
    for language, text in blocks:
        if language == "sh":
            printed = shell(f"exec 2>&1\n{text}").stdout
        elif not language:
            for line in text.splitlines():
                assert line == "..." or line in printed.splitlines(), printed
