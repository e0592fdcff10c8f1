"""The page in a real browser."""

import pytest
from selenium.webdriver.support.wait import WebDriverWait

from benchmarks.browser import chromium, has_chromium, open_report
from lmphos.schemas.predictions import PREDICTIONS
from lmphos.workflow.report import report

pytestmark = pytest.mark.skipif(not has_chromium(), reason="chromium or chromedriver is missing")


@pytest.fixture(scope="module")
def browser():
    with chromium() as driver:
        yield driver


@pytest.fixture(scope="module")
def page(browser, study, tmp_path_factory):
    """A tab of its own, so that the page is loaded once."""
    path = report(study.sites, tmp_path_factory.mktemp("page") / "r.html", **study.extras)
    browser.switch_to.new_window()
    open_report(browser, path)
    return browser.current_window_handle


@pytest.fixture
def tab(browser, page):
    browser.switch_to.window(page)
    return browser


def text(browser, selector):
    return browser.find_element("css selector", selector).get_attribute("textContent")


def cells(browser, selector):
    return browser.execute_script(
        "return Array.from(document.querySelectorAll(arguments[0] + ' tbody tr'),"
        " row => Array.from(row.cells, cell => cell.textContent.trim()))",
        selector,
    )


def traces(browser, chart):
    return browser.execute_script("return document.getElementById(arguments[0]).data", chart)


def search(browser, query, expected_count):
    box = browser.find_element("id", "search")
    box.clear()
    box.send_keys(query)
    WebDriverWait(browser, 20, 0.05).until(
        lambda _: text(browser, "#match-count") == expected_count
    )


def test_it_draws_every_chart_offline_and_without_a_fault(tab):
    assert len(tab.find_elements("css selector", ".js-plotly-plot .cartesianlayer")) == 4
    assert tab.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert tab.get_log("browser") == []


def test_a_shared_group_counts_once_under_its_best_status(tab):
    assert cells(tab, "#statuses") == [
        ["localized", "2", "0", "0", "2"],
        ["ambiguous", "0", "1", "0", "1"],
        ["unscored", "0", "0", "1", "1"],
        ["covered", "0", "1", "0", "1"],
        ["uncovered", "0", "1", "0", "1"],
        ["no evidence", "1", "0", "1", "2"],
    ]
    assert [trace["y"] for trace in traces(tab, "chart-status")] == [
        [2, 0, 0],
        [0, 1, 0],
        [0, 0, 1],
    ]


def test_the_curves_count_target_phosphopeptides_before_and_after(tab):
    curves = {
        t["name"]: dict(zip(t["x"], t["y"], strict=True)) for t in traces(tab, "chart-q-values")
    }
    assert [curves["before"][q] for q in (0, 0.01, 0.05)] == [0, 1, 2]
    assert [curves["after rescoring"][q] for q in (0, 0.01, 0.05)] == [0, 2, 3]


def test_the_account_and_the_moves(tab, study):
    assert cells(tab, "#inputs")[0][:7] == [
        *(study.markup, "mztab", "2,007", "3", "2,004 above fdr", "q-values"),
        "2 phospho-PSMs, from 1",
    ]
    assert "2 to T." in text(tab, "#moved")
    assert cells(tab, "#moved") == [
        [f"{study.markup} T4", "ambiguous", "2", "", "0.800"],
        ["2", f"AS[Phospho]TKAST[Phospho]K{study.markup}"],
    ]


def test_a_search_shows_predictions_and_evidence_along_the_sequence(tab):
    search(tab, "KINASE first", "1 of 3 proteins")
    assert text(tab, "#sequence") == "MSKTAYAAAAAAAAAAAAAAAAAAAAAKSPR"
    assert cells(tab, "#protein-sites") == [
        ["S2", "ambiguous", "0.050", "", "", "", "1", "0", "0", "shared"],
        ["Y6", "unscored", "0.150", "", "", "", "2", "0", "0", "rescued"],
        ["S29", "localized", "0.725", "0.980", "0.990", "0.0012", "1,234", "5", "3", "predicted"],
    ]
    points = {(t.get("name"), t["yaxis"]): (t["x"], t["y"]) for t in traces(tab, "protein-chart")}
    assert points["localized", "y"] == ([29], [0.725])
    assert points["localized", "y2"] == ([29], [1234])
    assert points["covered", "y"] == ([4], [0.1])

    search(tab, "abc", "2 of 3 proteins")
    assert text(tab, "#sequence") == "MSKTAYGG"
    search(tab, "absent(", "0 of 3 proteins")


def test_a_candidate_leads_to_its_site_and_markup_stays_text(tab, study):
    assert [(row[0], row[1], row[-1]) for row in cells(tab, "#candidates")] == [
        ("1", "ABC1 T4", "high prediction"),
        ("2", f"{study.markup} S1", study.markup),
    ]
    tab.find_elements("css selector", "#candidates a")[1].click()
    assert text(tab, "#protein-title") == study.markup * 2
    assert text(tab, "#protein-sites .chosen td") == "S1"
    assert tab.title == f"lmphos: {study.markup}"
    assert tab.execute_script("return window.ran") is None
    assert not tab.find_elements("tag name", "img")


def test_predictions_alone_in_any_order_and_without_a_fasta(browser, study, tmp_path):
    predictions = study.sites.select(PREDICTIONS.names).replace_schema_metadata()
    browser.switch_to.new_window()
    open_report(browser, report(predictions.take([3, 8, 0, 5, 2, 1, 7, 4, 6]), tmp_path / "r.html"))
    assert text(browser, "#sequence") == "MSKTAYAAAAAAA........AAAAAAKSPR"
    assert [row[:3] for row in cells(browser, "#protein-sites")] == [
        ["S29", "no evidence", "0.725"]
    ]
    assert browser.get_log("browser") == []
