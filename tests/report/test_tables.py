import csv
import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphmind_jax.report.tables import Table, comma_separated, latex, markdown

awkward = st.text(st.sampled_from("ab1 =+-@|\\{}$&%#_^~<>[]*`\"',\n\r\t\u2028\0"), max_size=12)


def table(cell):
    return Table("Title", ("Name", "Value"), ((cell, "1.5"),))


def test_each_form_of_a_plain_table():
    plain = Table("Accuracy", ("Run", "Score"), (("cot_sc", "85.4 ± 0.5"),), ("A note.",))
    assert markdown([plain]) == (
        "### Accuracy\n\n| Run | Score |\n| --- | ---: |\n| cot_sc | 85.4 ± 0.5 |\n\nA note.\n"
    )
    assert comma_separated([plain]) == "Table,Run,Score\nAccuracy,cot_sc,85.4 ± 0.5\n"
    assert r"cot\_sc & 85.4 $\pm$ 0.5 \\" in latex([plain])
    assert r"\caption{Accuracy. A note.}" in latex([plain])


def test_several_tables_share_one_csv_grid():
    other = Table("Other", ("Name", "Size"), (("b", "2"),))
    assert comma_separated([table("a"), other]).splitlines() == [
        "Table,Name,Value,Size",
        "Title,a,1.5,",
        "Other,b,,2",
    ]


@pytest.mark.parametrize(
    ("cell", "written"),
    [("=1+1", "'=1+1"), ("\t@A1", "'@A1"), ("\0=1", "'=1"), ("-2+3", "'-2+3"), ("-2.5", "-2.5")],
)
def test_csv_keeps_formulas_as_text_and_numbers_as_numbers(cell, written):
    assert list(csv.reader(io.StringIO(comma_separated([table(cell)]))))[1][1] == written


@given(awkward)
def test_no_cell_becomes_a_formula(cell):
    _, (_, text, value) = csv.reader(io.StringIO(comma_separated([table(cell)])))
    assert value == "1.5"
    assert not text.startswith(("=", "+", "-", "@")) or text[1:].isdigit()


@given(awkward)
def test_no_cell_becomes_markdown(cell):
    *_, rule, row = markdown([table(cell)]).splitlines()
    bare = re.sub(r"\\.", "", row)
    assert rule.startswith("| ---")
    assert bare.count("|") == 3
    assert not set(bare) & set("<[*`$&")


@given(awkward)
def test_no_cell_becomes_latex(cell):
    lines = latex([table(cell)]).splitlines()
    text = lines[lines.index(r"\midrule") + 1].removesuffix(r" & 1.5 \\")
    bare = re.sub(r"\\text[a-z]+\{\}|\\[&%$#_{}]|\{[\[*]\}", "", text)
    assert not set(bare) & set("\\&%$#_{}^~[*")
