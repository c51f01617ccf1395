import numpy as np
import pandas as pd
import pytest

from invstore import InputError
from invstore.inference.columns import Spelling, numbers, outcomes
from invstore.inference.samples import gather

X, Y = [1.5, 2, 3.25], [-1200.5, 7, 0.125]


@pytest.fixture
def read(tmp_path):
    def run(text, x="t", y="v", encoding="utf-8", saved="utf-8", reader=numbers, **spelling):
        path = tmp_path / "table.csv"
        path.write_bytes(text.encode(saved))
        options = {"read": reader if y else None, "spelling": Spelling(**spelling)}
        sample = gather(x, y, None, data=path, encoding=encoding, **options)
        return sample.x[0].tolist(), y and sample.y.tolist()

    return run


def dated(*dates):
    return "t;v\n" + "".join(f"{date};1\n" for date in dates)


@pytest.mark.parametrize(
    "text",
    [
        "t,v\n1.5,-1200.5\n2,7\n3.25,.125",
        "t;v\r\n1,5;-1.200,5\r\n2;7\r\n3,25;0,125\r\n",
        "t\tnote\tv\n1.5\ta, b\t−1 200.5\n2\t\t7\n3.25\tc\t1.25e-1\n",
        "# t  v\n  1.5 -1200.5\n  2   7\n 3.25  0.125\n",
        '\ufeff"T", V \n1.5,"-1,200.5"\n\n2, 7\n,\n3.25,+0.125\n',
        't and v\nA 5" pipe, in 2021\n\nt,v\n1.5,-1200.5\n# a pause, "long\n2,7\n3.25,0.125\n',
        "t,v\n1.5,-1200.5,\n2,7,\n3.25,0.125,\n",
        "t,v\n1.5,-1200.5\n1.7,NA\n,3\n#N/A,4\n2,7\n2.5\n3.25,0.125\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, text):
    assert read(text) == (X, Y)


def test_rows_with_a_missing_value_are_counted_on_stderr(read, capsys):
    read("t,v,other\n1,2,\n2,,5\n\nn/a,3,5\n4,5,6\n")
    assert capsys.readouterr() == ("", "Dropped 2 of 4 rows for a missing value.\n")


def test_a_lone_column_may_have_decimal_commas(read):
    assert read("A title\nt\n1,5\n2\n3,25\n", y=None)[0] == X


def test_another_encoding_matters_only_where_it_hides_a_column(read):
    assert read("Höhe\nt,v\n1,2\n", saved="cp1252") == ([1], [2])
    with pytest.raises(InputError, match="not utf-8 text"):
        read("t,v\n1,2\n", saved="utf-16")
    assert read("t,v\n1,2\n", saved="utf-16", encoding="utf-16") == ([1], [2])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t,value,vv\n1,2,3\n", "no column 'v'. Did you mean vv"),
        ("a;b\n1;2\n", "no column 't'. Choose from a, b"),
        ("t,v,v\n1,2,3\n", "2 columns are called 'v'"),
        ("title\nt,v\n1,2\n\n2,about 3\n", "'v' has 'about 3' in line 5, which is not a number"),
        ("t,v\n1,yes\n2,No\n", "use the model binary"),
        ("t,v\n1,2\n2,1e999\n", "line 3, which is not a finite number"),
        ("t,v\n1,5,2,5\n2,5,3,5\n", "line 2 does not have the 2 fields"),
        ("t,v\n1,2,3,4,5,6\n", "more fields than its header"),
        ("t,v\n1,2\n1,2,3,4,5,6\n", "line 3"),
        (dated(*range(20210110, 20210133)), "'20210132' in line 24, which is not a date"),
        ("t v w\n1 2 3\n2 4\n", "line 3 does not have the 3 fields"),
        ("t\tv\n1\t1,250\n2\t980\n", "',' in 1,250 may mark decimals or thousands"),
        ("t;v\n1;1.250\n2;980\n", "'.' in 1.250 may mark decimals or thousands"),
        ("t,v\n", "no row"),
        ("", "empty"),
        (dated("03/01/21", "04/01/21"), "03/01/21 may be 03 January 2021 or 01 March 2021"),
        (dated("13/01/21", "14/01/21"), "ambiguous"),
        (dated("13/01/2021", "01/14/2021"), "'01/14/2021' in line 3, which is not a date"),
        (dated("2021-02-28", "2021-02-30"), "'2021-02-30' in line 3, which is not a date"),
    ],
)
def test_a_table_that_cannot_be_read_one_way_is_refused_with_the_cause(read, text, message):
    with pytest.raises(InputError, match=f"table.csv: .*{message}"):
        read(text)


def test_the_decimal_mark_settles_an_ambiguous_number(read):
    text = "t\tv\n1\t1,250\n2\t980\n"
    assert read(text, decimal=",")[1] == [1.25, 980]
    assert read(text, decimal=".")[1] == [1250, 980]


def test_one_column_shows_the_decimal_mark_of_another(read):
    assert read("t;v\n1,5;1.250\n2;980\n")[1] == [1250, 980]


@pytest.mark.parametrize(
    "dates",
    [
        ("1958-03-01", "1999-12-25"),
        ("19580301", "19991225"),
        ("19580301.0", "19991225.0"),
        ("01.03.1958", "25.12.1999"),
        ("3/1/1958", "12/25/1999"),
        ("3/1/58", "12/25/99"),
        ("1958/03/01", "1999/12/25"),
        ("1-Mar-58", "25-Dec-99"),
        ("March 1st, 1958", "Saturday, December 25, 1999"),
        ("3/1/1958 12:00 AM", "12/25/1999 12:00 AM"),
        ("1958-03-01T01:00+01:00", "1999-12-25T00:00Z"),
    ],
)
def test_dates_with_one_reading_are_read(read, dates):
    assert read(dated(*dates))[0] == [pd.Timestamp(1958, 3, 1), pd.Timestamp(1999, 12, 25)]


def test_a_format_settles_an_ambiguous_date(read):
    assert read(dated("03/01/21"), date_format="%d/%m/%y")[0] == [pd.Timestamp(2021, 1, 3)]


def test_large_numbers_and_decimal_years_are_no_dates(read):
    assert read(dated(20000000, 20000101))[0] == [20000000, 20000101]
    assert read(dated(1999.1, 2000.11))[0] == [1999.1, 2000.11]


def test_outcomes_may_be_words(read):
    assert read("t,v\n1,Yes\n2,no\n3,TRUE\n4,0\n", reader=outcomes)[1] == [1, 0, 1, 0]
    with pytest.raises(InputError, match="'2' in line 3, which is not 0 or 1"):
        read("t,v\n1,1\n2,2\n", reader=outcomes)


@pytest.mark.parametrize(
    ("separator", "decimal"), [(",", "."), (";", ","), ("\t", ","), (" ", ".")]
)
def test_what_pandas_writes_is_read_to_the_last_bit(read, separator, decimal):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(200, 2)) * 10.0 ** rng.integers(-20, 20, (200, 2)))
    text = table.to_csv(sep=separator, decimal=decimal, header=["t", "v"], index=False)
    assert read(text) == (table[0].tolist(), table[1].tolist())
