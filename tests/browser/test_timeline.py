"""The page's timeline, in Chromium. Positions are read off the drawing, against its own axis."""

import re

import pytest

from tests.browser.reader import IN_A_BROWSER
from tests.harness.projects import dagspec, write_files

pytestmark = IN_A_BROWSER


def hour_at(reader, x):
    """Reads a day's axis, whose grid has a line for each hour."""
    lines = [float(each) for each in re.findall(r"M([\d.]+),", reader.tab.get_attribute(".grid", "d"))]
    return round((x - lines[0]) / (lines[1] - lines[0]), 1)


def dots(reader, dag):
    path = reader.tab.get_attribute(f".runs[data-id='{dag}'] > path", "d")
    return [(float(x), float(y)) for x, y in re.findall(r"M([\d.]+),([\d.]+)", path)]


def hours(reader, dag):
    return [hour_at(reader, x) for x, _ in dots(reader, dag)]


def click_run(reader, dag, index):
    reader.tab.locator(f".lane[data-id='{dag}']").scroll_into_view_if_needed()
    corner, (x, y) = reader.tab.locator(".lanes").bounding_box(), dots(reader, dag)[index]
    reader.click_at(corner["x"] + x, corner["y"] + y)


def test_a_forced_ten_hour_wait_is_on_the_first_screen(visit):
    reader = visit("#timeline")
    assert reader.tab.locator(".lane text").all_text_contents()[:2] == ["noon", "too_early"]
    assert (hours(reader, "noon"), hours(reader, "too_early"), hours(reader, "parent_b")) == ([12], [2], [3, 9, 15, 21])
    bar = reader.tab.locator(".runs[data-id=too_early] .held")
    x, width = (float(bar.locator("rect").get_attribute(name)) for name in ("x", "width"))
    assert (hour_at(reader, x), hour_at(reader, x + width), bar.locator("text").text_content()) == (2, 12, "waits 10h")
    arrow = reader.tab.get_attribute(".take.forced[data-dag=too_early][data-upstream=noon] path", "d")
    start_x, start_y, *_, end_x, end_y = map(float, re.findall(r"[\d.]+", arrow))
    assert (start_x, start_y) == pytest.approx(dots(reader, "noon")[0], abs=0.1)
    assert (hour_at(reader, end_x), end_y) == (12, pytest.approx(dots(reader, "too_early")[0][1], abs=8))
    assert reader.texts("#details details li")[0] == "too_early\nwaits 10h for noon"
    assert "warehouse_marts\nruns on assets" in reader.texts("#details details li")


def test_a_run_takes_what_explain_says(visit, large_project):
    reader = visit("#timeline")
    for dag, index in [("daily_report", 0), ("child", 2), ("hourly_totals", 14), ("etl_100", 0)]:
        click_run(reader, dag, index)
        logical, due = (re.match(r"\S+ \S+", text)[0] for text in reader.texts("#details section p"))
        explained = dagspec("explain", large_project, dag, "--at", logical, "--runs", "1").out
        run, takes = re.search(r"  (logical date .*)\n((?:    .*\n)+)", explained).groups()
        assert run.startswith(f"logical date {logical} UTC, due {due} UTC")
        shown, expected = (set(re.findall(r"\d{4}-\S+ \S+ UTC", text)) for text in (reader.text(".takes"), takes))
        assert shown == expected != set()
        assert reader.tab.locator(f".take.marked[data-dag={dag}]").count() == reader.tab.locator(".takes li").count()


def test_a_month_shows_each_run_and_a_schedule_that_moved(visit):
    reader = visit("#timeline/2026-03-09?only=moved")
    assert (hours(reader, "moved"), reader.tab.locator(".runs .held").count()) == ([5], 1)
    reader.click("#month")
    assert [len(dots(reader, dag)) for dag in ("moved", "after_moved")] == [31, 31]
    assert reader.tab.locator(".take").count() == 31
    reader.click(".axis a:has(text:text-is('3'))")
    assert (hours(reader, "moved"), reader.tab.locator(".runs .held").count()) == ([3], 0)
    reader.click("#all-dags")
    reader.click("#month")
    reader.click("#earlier")
    assert [len(dots(reader, dag)) for dag in ("noon", "hourly_totals")] == [28, 28 * 24]
    assert reader.tab.is_disabled("#earlier")


def test_the_keyboard_walks_lanes_and_runs_and_back_returns(visit):
    reader = visit("#timeline/2026-03-09?only=child")
    for _ in range(12):
        if reader.focused() not in ("parent_a", "parent_b", "child"):
            reader.press("Tab")
    first = reader.focused()
    reader.press("ArrowDown", "ArrowRight", "ArrowRight")
    assert first != reader.focused() == reader.text("h2")
    second_run = reader.texts("#details section p")
    reader.press("ArrowRight")
    assert reader.texts("#details section p") > second_run
    reader.back()
    assert reader.texts("#details section p") == second_run


def test_days_are_those_of_the_projects_zone_also_when_its_clocks_change(visit, make_page, tmp_path):
    hourly = {"schedule": "0 * * * *", "timezone": "Europe/Berlin", "start": "2026-01-01", "tasks": {"t": {}}}
    reader = visit(
        "#timeline/2026-03-29", page=make_page(write_files(tmp_path, {"hourly": hourly})), timezone_id="Asia/Tokyo"
    )
    assert hours(reader, "hourly") == list(range(23))
    click_run(reader, "hourly", 2)
    assert reader.texts("#details section p") == ["2026-03-29 01:00 Europe/Berlin", "2026-03-29 03:00 Europe/Berlin"]
