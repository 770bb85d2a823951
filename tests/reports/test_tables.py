import csv
import html
import io

from carrace_gym.reports.exports import csv_text
from carrace_gym.reports.tables import Table, Tabular
from carrace_gym.stats.estimates import Estimate

ODD_NAME = '=<b>{score}</b> & {{ 7 * 7 }} "[red]'
RECORDS = [
    {"name": ODD_NAME, "score": vars(Estimate(-1.5, 0.25, 1.0, 9)), "rating": -12.3},
    {"name": "other", "score": vars(Estimate(2.0, None, None, 1)), "rating": None},
]


class Result(Tabular):
    def tables(self):
        columns = {"Agent": "{name}", "Score": "{score}", "Rating": "{rating:.0f}"}
        return [Table.of(ODD_NAME, RECORDS, columns, ODD_NAME)]


def test_a_table_writes_estimates_and_leaves_missing_values_empty():
    (table,) = Result().tables()
    assert table.header == ["Agent", "Score", "Rating"]
    assert table.rows == [[ODD_NAME, "-1.50 ± 0.25", "-12"], ["other", "2.00", ""]]


def test_a_name_stays_text_in_a_terminal_a_notebook_and_a_spreadsheet():
    assert repr(Result()).count(ODD_NAME) == 3
    page = Result()._repr_html_()
    assert "<b>" not in page
    assert html.unescape(page).count(ODD_NAME) == 3
    rows = list(csv.reader(io.StringIO(csv_text(["name", "rating"], RECORDS))))
    assert rows == [["name", "rating"], ["'" + ODD_NAME, "-12.3"], ["other", ""]]
