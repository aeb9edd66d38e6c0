"""Reading and fetching issued forecasts, and laying them beside a series."""

import io
import json
import re
import tarfile
import warnings
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sktime_bel.datasets import DataError, align, errors, fetch_guidance, read_issued
from sktime_bel.datasets.toolkit import donki

DAY = pd.Timedelta(days=1)


def utc(text):
    return pd.Timestamp(text, tz="UTC")


def report(day, ap=(25, 90, 30), stamp=None):
    day = pd.Timestamp(day)
    span = f"{day + DAY:%d %b}-{day + 3 * DAY:%d %b}"
    return (
        f":Product: RSGA.txt\n:Issued: {stamp or f'{day:%Y %b %d} 2200'} UTC\n"
        f"III. Event probabilities {span}\nPredicted   {span} 230/225/220\n"
        f"Observed Afr/Ap {day - DAY:%d %b}  010/006\n"
        f"Predicted Afr/Ap {span}  {'-'.join(f'007/{value:>03}' for value in ap)}\n"
    )


def archive(texts):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as tar:
        for k, text in enumerate(texts):
            member = tarfile.TarInfo(f"year/{k}.txt")
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


THREE_DAYS = """:Product: Geomagnetic Forecast
:Issued: 2030 Dec 30 2205 UTC
Predicted Ap 31 Dec-02 Jan 012-040-005

             Dec 31    Jan 01    Jan 02
00-03UT        2.33      5.67 (G2) 1.00
03-06UT        2.67      6.00 (G2) 1.33
"""


COPIES = {
    "as served": str,
    "capitals": str.upper,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no leading colon": lambda text: text.replace(":Issued:", "Issued:"),
}


@pytest.mark.parametrize("change", COPIES.values(), ids=COPIES)
def test_a_report_gives_the_planetary_ap_across_the_year_s_end(save, change):
    found = read_issued(save(change(report("2023-12-30"))))
    assert list(found) == ["issued", "time", "ap", "f107_observed"]
    assert (found["issued"] == utc("2023-12-30 22:00")).all()
    assert found["time"].tolist() == list(pd.date_range("2023-12-31", periods=3, tz="UTC"))
    assert found[["ap", "f107_observed"]].T.to_numpy().tolist() == [[25, 90, 30], [230, 225, 220]]


@pytest.mark.parametrize(
    ("stamp", "known"),
    [("2024 May 10 1530", "2024-05-10 15:30"), ("2024 May 09 0100", "2024-05-09 22:00")],
)
def test_a_report_is_never_known_before_it_was(save, stamp, known):
    found = read_issued(save(report("2024-05-09", stamp=stamp)))
    assert (found["issued"][0], found["time"][0]) == (utc(known), utc("2024-05-10"))


def test_an_archive_is_its_reports_and_unknown_values_are_gaps(save):
    texts = [report("2024-05-09"), "A note.", report("2024-05-10", (8, " NA", "???"))]
    found = read_issued(save(archive(texts), "2024_RSGA.tar.gz"))
    np.testing.assert_array_equal(found["ap"], [25, 90, 30, 8, np.nan, np.nan])
    with pytest.raises(DataError, match="truncated"):
        read_issued(save(archive(texts)[:-40], "cut.tar.gz"))


@pytest.mark.parametrize("change", COPIES.values(), ids=COPIES)
@pytest.mark.parametrize("prose", ["", "CMEs left on 27 Dec-29 Dec, as predicted 27 Dec-29 Dec.\n"])
def test_the_three_day_product_has_ap_and_kp(save, change, prose):
    found = read_issued(save(change(THREE_DAYS + prose))).set_index("time")
    assert found["ap"].dropna().to_dict() == {
        utc("2030-12-31"): 12,
        utc("2031-01-01"): 40,
        utc("2031-01-02"): 5,
    }
    assert found.loc[utc("2031-01-01"), "kp"] == 17 / 3
    assert found["kp"].count() == 6


@pytest.mark.parametrize(
    "name",
    [
        "3-day-forecast_2026-08-01.txt",
        "3-day-geomag-forecast_2023-10-31.txt",
        "3-day-solar-geomag-predictions_2023-10-31.txt",
        "27-day-outlook_2026-08-10.txt",
    ],
)
def test_dates_in_the_prose_move_no_table(save, data_dir, name):
    path = data_dir / "swpc" / name
    text = path.read_text() + "Rationale: CMEs left the Sun on 29 Jul-31 Jul.\n" * 5
    pd.testing.assert_frame_equal(read_issued(save(text)), read_issued(path))


def test_kp_takes_its_dates_from_its_own_header_alone(save):
    found = read_issued(save(THREE_DAYS.replace("31 Dec-02 Jan", "30 Dec-01 Jan")))
    assert found.loc[found["kp"].idxmax(), "time"] == utc("2031-01-01 03:00")
    with pytest.raises(DataError, match="no dates above it"):
        read_issued(save(THREE_DAYS.replace("Dec 31    Jan 01    Jan 02", "")))


@pytest.mark.parametrize("line", ["probabilities ", "Predicted   ", "Afr/Ap "])
@pytest.mark.parametrize("slip", ["09 May-11 May", "30 Dec-09 May", "31 Jun-12 May"])
def test_one_mistyped_span_does_not_move_a_report(save, line, slip):
    text = report("2024-05-09").replace(f"{line}10 May-12 May", line + slip)
    found = read_issued(save(text))
    assert found["time"].tolist() == list(pd.date_range("2024-05-10", periods=3, tz="UTC"))
    assert found[["ap", "f107_observed"]].T.to_numpy().tolist() == [[25, 90, 30], [230, 225, 220]]


@pytest.mark.parametrize("spell", [str, str.upper, str.lower])
@pytest.mark.parametrize("key", ["cmeid", "CMEID"])
def test_donki_s_keys_may_have_any_case(spell, key):
    run = {
        "modelCompletionTime": "2024-05-08T19:00Z",
        "estimatedShockArrivalTime": "2024-05-10T12:00Z",
        "kp_90": 6,
    }
    runs = [run | {"simulationID": "s", "cmeInputs": [{key: "first"}]}]
    cmes = [{"activityID": "a", "cmeAnalyses": [{"enlilList": [run | {"cmeIDs": ["first"]}]}]}]
    for document in (runs, cmes):
        text = re.sub(r'"\w+":', lambda match: spell(match[0]), json.dumps(document))
        assert donki.recognise(json.loads(text))
        assert donki.arrivals(json.loads(text)).to_numpy().tolist() == [
            [utc("2024-05-08 19:00"), utc("2024-05-10 12:00"), 6.0, "first"]
        ]


def test_a_cme_counts_from_its_run_s_completion(save):
    run = {"modelCompletionTime": "2024-05-08T19:00Z", "kp_90": 5, "kp_135": 7, "kp_180": 9}
    runs = [run | {"estimatedShockArrivalTime": time} for time in ("2024-05-10T12:00Z", None)]
    document = [{"activityID": "a", "cmeAnalyses": [{"isMostAccurate": False, "enlilList": runs}]}]
    found = read_issued(save(json.dumps(document)))
    assert found.to_numpy().tolist() == [[utc("2024-05-08 19:00"), utc("2024-05-10 12:00"), 7.0]]
    y = pd.Series(1.0, pd.date_range("2024-05-07", periods=6, tz="UTC"), name="ap")
    X = align(y, "ap", guidance=found)[1]
    np.testing.assert_array_equal(X["cme_kp@+1"], [np.nan, 0, 7, 7, 0, 0])


@pytest.mark.parametrize("end", ["\n", ";\n"])
def test_a_table_may_have_its_dates_in_either_order(save, end):
    text = f"Valid;Run;Temp{end}14.05.2024 00:00;13.05.2024 06:00;1,5{end}"
    assert read_issued(save(text)).to_numpy().tolist() == [
        [utc("2024-05-13 06:00"), utc("2024-05-14"), 1.5]
    ]


def two_dates(earlier, later, flip):
    """A table in which the dates of one column are a day before those of the other."""
    days = pd.date_range("2024-05-01", periods=3)
    table = pd.DataFrame({earlier: days, later: days + DAY, "v": 1.0})
    return table[[later, earlier, "v"]] if flip else table


@pytest.mark.parametrize("flip", [False, True])
@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("updated", "date"),
        ("DateOfIssue", "Date"),
        ("date", "target_date"),
        ("date", "forecast_date"),
        ("forecast_date", "date"),
        ("a", "b"),
    ],
)
def test_the_earlier_date_is_the_issue_unless_the_names_deny_it(earlier, later, flip):
    found = read_issued(two_dates(earlier, later, flip))
    assert found.iloc[0].tolist() == [utc("2024-05-01"), utc("2024-05-02"), 1.0]


@pytest.mark.parametrize("flip", [False, True])
@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("date", "updated"),
        ("day", "Last modified"),
        ("date", "issued"),
        ("date", "logged"),
        ("valid", "date"),
        ("created", "updated"),
    ],
)
def test_names_that_disagree_with_the_order_are_refused(earlier, later, flip):
    with pytest.raises(DataError, match=f"'{later}'.* Name the time of issue 'issued'"):
        read_issued(two_dates(earlier, later, flip))


@pytest.mark.parametrize("flip", [False, True])
def test_the_names_issued_and_time_settle_it(flip):
    found = read_issued(two_dates("time", "issued", flip))
    assert found.iloc[0].tolist() == [utc("2024-05-02"), utc("2024-05-01"), 1.0]


def test_all_of_swpc_s_archives_are_read(data_dir):
    found = read_issued(data_dir / "issued/rsga/*").dropna(subset="ap")
    assert found["issued"].nunique() > 10_500
    assert found.loc[found["issued"] == utc("2024-05-09 22:00"), "ap"].tolist() == [25, 90, 30]
    assert (found["time"] - found["issued"]).max() == pd.Timedelta(hours=50)


@given(
    seed=st.integers(0, 10**6),
    step=st.sampled_from(["h", "3h", "D"]),
    delay=st.sampled_from(["0h", "1h"]),
)
def test_each_row_holds_the_newest_value_that_had_been_issued(seed, step, delay):
    rng, start = np.random.default_rng(seed), utc("2024")
    issues = start + pd.to_timedelta(np.sort(rng.choice(200, 9, replace=False)), "h")
    rows = [(at, at.floor("D") + k * DAY, rng.normal()) for at in issues for k in (1, 2)]
    table = pd.DataFrame(rows, columns=["issued", "time", "v"])
    y = pd.Series(0.0, pd.date_range(start, start + 9 * DAY, freq=step), name="y")
    X = align(y, "y", guidance=table, made=delay)[1]
    for time in y.index[rng.choice(len(y), 3)]:
        known = table[table["issued"] <= time + y.index.freq + pd.Timedelta(delay)]
        for name, value in X.loc[time].iloc[1:].items():
            day = (time + int(name[2:]) * y.index.freq).floor("D")
            np.testing.assert_equal(value, [np.nan, *known.loc[known["time"] == day, "v"]][-1])


def test_finer_guidance_is_averaged_over_whole_steps():
    hours = pd.date_range("2024-01-02", periods=36, freq="h")
    table = pd.DataFrame(
        {"issued": pd.Timestamp("2024-01-01 12:00"), "time": hours, "t": range(36)}
    )
    X = align(pd.Series(0.0, pd.period_range("2024", periods=3)), "y", guidance=table)[1]
    np.testing.assert_array_equal(X.iloc[0][["t@age", "t@+1", "t@+2"]], [0.5, 11.5, np.nan])
    with pytest.raises(DataError, match="no dates"):
        align(pd.Series([1.0, 2.0]), "y", guidance=table)


def test_archives_are_fetched_once_and_then_only_what_is_missing(server, tmp_path):
    year = (last := (datetime.now(UTC) - timedelta(hours=22)).date()).year
    days = pd.date_range(f"{year}-01-01", last)
    server.files[f"{year - 1}_RSGA.tar.gz"] = archive([report(f"{year - 1}-06-01")])
    server.files |= {f"{day:%Y%m%d}RSGA.txt": report(day) for day in days[:-1]}
    assert fetch_guidance(year - 1)["issued"].nunique() == len(days)
    server.asked.clear()
    fetch_guidance(year - 1)
    assert server.asked == []
    server.files[name := f"{last:%Y%m%d}RSGA.txt"] = report(last)
    assert fetch_guidance(year - 1, refresh=True)["issued"].nunique() == len(days) + 1
    assert name in server.asked
    assert len(server.asked) <= 3


def test_a_server_that_lacks_the_days_is_not_asked_for_each(server):
    server.files["2020_RSGA.tar.gz"] = archive([report("2020-06-01")])
    with pytest.warns(UserWarning, match="no archive of 2021"):
        assert len(fetch_guidance(2020, 2021)) == 3
    assert len(server.asked) <= 16


def test_a_busy_server_is_left_alone_and_the_copies_serve(server, tmp_path):
    server.answers.append((429, {}))
    with pytest.raises(errors.PausedError, match="yearly archives"):
        fetch_guidance(2020, 2022)
    (tmp_path / "2021_RSGA.tar.gz").write_bytes(archive([report("2021-06-01")]))
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        assert len(fetch_guidance(2020, 2022)) == 3
    assert "incomplete" in str(said[0].message)
    assert len(server.asked) == 1
