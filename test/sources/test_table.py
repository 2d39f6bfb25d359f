import pytest

from metricloc.errors import MetriclocError
from metricloc.sources.limits import MAX_TEXT_BYTES
from metricloc.sources.table import read_table


@pytest.fixture
def read(tmp_path):
    def read_content(content):
        path = tmp_path / "a.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, expect=("image", "x"))

    return read_content


@pytest.mark.parametrize(
    "content",
    [
        "image,x\n007,1.5\nä b,-2\n",
        "\ufeffimage,x\r\n007,1.5\r\nä b,-2",
        "image,x\r007,1.5\rä b,-2\r",
        "Image;X\n007;1,5\nä b;-2\n",
        "sep=;\nimage;x\n007;1,5\nä b;\u22122\n",
        "x\timage\n1.5\t007\n-2\tä b\n",
        'image , x\n 007 , "1,5"\n"ä b",-2e0\n',
        "Survey of hall 3, east side\n,\n\nimage,x,\n007,1.5,\n,,\n\n# parked\nä b,-2,\n",
        "# image,x\n007,1.5\nimage,x\nä b,-2\n",
        'image   x\n007     1.5\n"ä b"  -2\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, content):
    table = read(content)
    assert sorted(table.columns) == ["image", "x"]
    assert [(row["image"], table.number(row, "x")) for row in table] == [("007", 1.5), ("ä b", -2)]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.234", "5"], [1.234, 5]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["695.720,52", "5 711 455,3"], [695720.52, 5711455.3]),
        (["695,720.52", "5'711'455"], [695720.52, 5711455]),
        (["", "NaN"], [None, None]),
    ],
)
def test_numbers(read, cells, numbers):
    table = read("image;x\n" + "".join(f"a;{cell}\n" for cell in cells))
    assert [table.number(row, "x") for row in table] == numbers


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("image,x\n\na,1,5\n", "line 3: 3 cells under 2 columns"),
        ("image,x\na,one\n", "line 2: x is 'one', which is not a number"),
        ("image,x\na,inf\n", "not a number"),
        ("image;x\na;1.234\nb;0,5\n", "line 2: x is '1.234', which could be"),
        ('image,x\na,"1,234"\n', "could be a fraction or thousands"),
        ("image,x,X\na,1,2\n", "x appears twice"),
        ('x,image\n1,"a\n2,b\n', "never closed"),
        ("image,x\nä,1\n".encode("cp1252"), "not UTF-8"),
        ("image,x\na,1\n".encode("utf-16"), "not UTF-8"),
        ("image,y\na,1\n", "no column x; it has image, y"),
    ],
)
def test_what_cannot_be_read_is_named(read, content, cause):
    with pytest.raises(MetriclocError, match=rf"a\.csv.*{cause}"):
        table = read(content)
        table.require("x")
        for row in table:
            table.number(row, "x")


def test_too_large_a_file_is_not_read(tmp_path):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(MAX_TEXT_BYTES + 1)
    with pytest.raises(MetriclocError, match="over the limit"):
        read_table(tmp_path / "a.csv")
