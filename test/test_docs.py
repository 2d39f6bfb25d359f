"""The commands in the README and the manual parse, and run where their inputs can be made.

A page's commands run in order, in a folder with `drive1` and `drive2` (bags with poses), `photos`
(with poses.csv) and `site.map` (the map of `drive1`). One that names another input is only parsed.
"""

import itertools
import re
import shlex
import shutil
from pathlib import Path

import pytest

from metricloc.cli.main import build_parser

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, *languages):
    return [
        code for language, code in BLOCK.findall(page.read_text("utf-8")) if language in languages
    ]


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def commands(page):
    for block in blocks(page, "sh", "bash", "console"):
        for line in block.replace("\\\n", " ").splitlines():
            line = line.strip().removeprefix("$ ")
            if line.startswith("metricloc "):
                words = shlex.split(line, comments=True)[1:]
                yield list(itertools.takewhile(lambda word: word not in ("|", ">", "&&"), words))


def can_run(words, args):
    if words[0] in ("train", "demo"):  # slow, and run by their own tests
        return False
    needs = ("topic", "recorded", "recorded_topic", "scheduler")
    if any(args.get(name) for name in needs) or args.get("provider") in ("cuda", "tensorrt"):
        return False
    inputs = [args.get(name) for name in ("source", "pairs", "file")]
    poses = args.get("poses")
    inputs += args.get("sources", []) + (poses if isinstance(poses, list) else [poses])
    if words[:2] != ["map", "build"]:
        inputs.append(args.get("map"))
    if args.get("model") not in ("dinov2_small", "deit_tiny"):
        inputs.append(args.get("model"))
    if words[:2] == ["map", "remove"]:
        inputs.append(args["recording"])
    outputs = [args.get(name) for name in ("map", "output", "report", "plot")]
    inside = all(Path(p).resolve().is_relative_to(Path.cwd()) for p in inputs + outputs if p)
    return inside and all(Path(path).exists() for path in inputs if path)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, photos):
    from metricloc import build_map
    from metricloc.demo.camera import DUSK
    from metricloc.demo.record import record_drive
    from metricloc.demo.site import STREET, drive

    folder = tmp_path_factory.mktemp("inputs")
    record_drive(folder / "drive1", drive(STREET, 1.5)[:14])
    record_drive(folder / "drive2", drive(STREET, 1.5, sidestep=0.3)[:6], DUSK)
    shutil.copytree(photos.dusk, folder / "photos")
    build_map([folder / "drive1"], folder / "site.map")
    return folder


@pytest.mark.parametrize("page", [p for p in PAGES if any(commands(p))], ids=lambda page: page.name)
def test_commands(page, inputs, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "work"))
    for words in commands(page):
        args = {}
        if not {"--help", "--version"} & set(words):
            args = vars(build_parser(words).parse_args(words))
            if not can_run(words, args):
                continue
        if words[:2] == ["map", "build"] and args and not args["overwrite"]:
            shutil.rmtree(args["map"], ignore_errors=True)
        result = cli(*words)
        assert result.code == 0, f"{shlex.join(words)}: {result.err}"


@each_page
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor and target.suffix == ".md":
            headings = re.findall(r"^#+ (.*)$", prose(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []
