import pytest

from metricloc import MetriclocError
from metricloc.sources.names import ImageNames


@pytest.mark.parametrize("name", ["007.jpg", "007.JPG", "007", "7", "C:\\site\\Lap1\\007.jpg"])
def test_a_name_is_found_as_people_and_spreadsheets_leave_it(name):
    assert ImageNames([("lap1", "007.jpg", 0), ("lap1", "070.jpg", 1)]).find(name, "") == 0


def test_the_exact_name_wins():
    names = ImageNames([("a", "x.jpg", 0), ("a", "X.jpg", 1), ("a", "x.png", 2)])
    assert [names.find(name, "") for name in ("x.jpg", "X.jpg", "x.PNG")] == [0, 1, 2]


def test_a_name_is_never_guessed():
    names = ImageNames([("a", "1.jpg", 0), ("b", "1.jpg", 1), ("b", "2.jpg", 2)])
    assert names.find("b/1.jpg", "") == 1
    assert names.find("2.jpg", "") == 2
    assert names.find("a/2.jpg", "") is None
    with pytest.raises(MetriclocError, match=r"a/1\.jpg or b/1\.jpg"):
        names.find("1.jpg", "")
