import pytest
from metricloc_training.recipe import Recipe, load_recipe, shipped_recipes, write_recipe

from metricloc.errors import MetriclocError


@pytest.fixture
def load(tmp_path):
    def from_text(text, **overrides):
        (tmp_path / "mine.yaml").write_bytes(text.encode())
        return load_recipe(tmp_path / "mine.yaml", **overrides)

    return from_text


def test_the_shipped_recipes_differ_and_one_is_the_default():
    recipes = [load_recipe(name) for name in shipped_recipes()]
    assert len(set(recipes)) == len(recipes) >= 6
    assert Recipe() in recipes


def test_dinov2_keeps_all_its_blocks_unless_the_recipe_says_otherwise(load):
    assert load_recipe("tcl", backbone="dinov2_small").depth == 12 > load_recipe("tcl").depth
    assert load("depth: 9", backbone="dinov2_small").depth == 9


def test_a_file_from_windows_reads_as_a_clean_one(load):
    recipe = load(
        "\ufefflearning_rate: 3e-5\r\nlearners: yes\r\nseed: 010\r\n", backbone="deit_tiny"
    )
    assert recipe == Recipe(learning_rate=0.00003, learners={}, seed=10, backbone="deit_tiny")


def test_a_written_recipe_reads_back(tmp_path):
    recipe = Recipe(tuples=False, learners={"count": 3}, goal={"training": 1, "validation": 0.5})
    write_recipe(recipe, tmp_path / "recipe.yaml")
    assert load_recipe(tmp_path / "recipe.yaml") == recipe


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("learning_rte: 0.1", "unknown key 'learning_rte'; did you mean learning_rate"),
        ("tuples:\n  negativs: 2", "tuples: unknown key 'negativs'; did you mean negatives"),
        ("batch: 8\nbatch: 16", "line 2: found duplicate key"),
        ("margin: 0,1", "margin: .*number.*'0,1'"),
        ("margin: .nan", "margin: .*finite"),
        ("epochs: true", "epochs: .*True"),
        ("proxies:\nbatch: 8", "proxies: write true, false"),
        ("tuples:\n\tlocal: true", "line 2"),
        ("- batch", "key: value"),
        ("# batch: 8", "holds no settings"),
        ("backbone: resnet", "none of"),
        ("depth: 2\ntrained_blocks: 3", "above the depth"),
        ("tuples: false\nproxies: false", "all off"),
        ("tuples: false\nlearners: true\ndense_sampling: true", "learners with dense_sampling"),
        ("positive_radius: 5\nnegative_radius: 5", "must be below"),
    ],
)
def test_a_mistake_is_named_in_one_line(load, text, cause):
    with pytest.raises(MetriclocError, match=rf"^\S*mine.yaml: .*{cause}") as caught:
        load(text)
    assert "\n" not in str(caught.value)


def test_an_unknown_name_lists_the_shipped_ones():
    with pytest.raises(MetriclocError, match="all_four"):
        load_recipe("best")
