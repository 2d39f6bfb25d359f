import shutil
from dataclasses import replace
from html.parser import HTMLParser

from metricloc import Map, label_places
from metricloc.evaluation import GroundTruth, Reply, score_replies, write_report
from metricloc.evaluation.pictures import worst_failures

MARKUP = '"><b>dock</b> & $\\3$'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_names_and_labels_stay_text_in_an_offline_page(photos, walk, answer, tmp_path):
    path = shutil.copytree(photos.map, tmp_path / "<i>map")
    label_places(path, {7: MARKUP})
    frames = [replace(frame, name="<u>\udcff.jpg") for frame in walk(4)]
    truth = GroundTruth(Map.open(path), replace(walk(4), frames=lambda: iter(frames)))
    write_report(score_replies(truth, [Reply(answer(0, [7]))]), tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert not page.tags & {"b", "i", "u", "script", "link"}
    assert all(text in page.text for text in (MARKUP, "<i>map", "<u>\\udcff.jpg", "21.0 m away"))
    kinds = [address.partition(";")[0] for address in page.addresses]
    assert kinds == ["data:image/png"] * 3 + ["data:image/jpeg"] * 3


def test_a_long_recording_gives_a_small_report(street, walk, answer, tmp_path):
    numbers = range(10_000)
    truth = GroundTruth(street, walk(*(n / 300 for n in numbers)), frames=5000)
    replies = (Reply(answer(n, [n % 8], confidence=n * 37 % 101 / 100)) for n in numbers)
    write_report(score_replies(truth, replies), tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 1_000_000


def test_confident_wrong_matches_come_first_and_once(street, walk, answer):
    answers = [
        answer(0, [0], "ambiguous", 0.5),
        answer(1, [3], "ambiguous", 0.6),
        answer(2, [5], "match", 0.91),
        answer(3, [6], "match", 0.99),
        answer(4, [6], "match", 0.98),
        answer(5, [0], "match", 0.99),
    ]
    evaluation = score_replies(GroundTruth(street, walk(*[4] * 6), radius=1), map(Reply, answers))
    assert [outcome.query.number for outcome in worst_failures(evaluation.outcomes)] == [3, 2, 1, 0]
