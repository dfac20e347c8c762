"""Every import path and name that the docs of a release have shown keeps working. Add to these lists; never remove."""

import inspect
import pkgutil
import subprocess
import sys

import pytest

import multicrit as mc

RELEASE_0_1 = {
    "multicrit": """
        Aggregator Anfis AnfisRules Auto Biases Estimate Explanation Factors Hosvd HosvdAnfis Model MulticritError
        Neighbours Pipeline Predictor Ratings RoughMCCF RoughWeights evaluate hosvd load load_dataset make_model
        read_ratings sample_ratings subtractive_clusters synthetic_ratings tune Ratings.to_polars Explanation.to_dict
        Model.fit Model.predict Model.complete Model.recommend Model.recommend_batches Model.explain Model.importance
        Model.similar_items Model.rules Model.plot_rules Model.update Model.forget Model.save Model.method
        Predictor.fit Predictor.update Predictor.predict Predictor.describe Aggregator.combine Aggregator.weights
        Aggregator.describe""",
    "multicrit.algorithms.rough_sets": """
        absorbed_function core dependency discernibility_matrix indiscernibility_classes lower_approximation reducts
        upper_approximation""",
    "multicrit.evaluation.compare": "compare",
    "multicrit.models.method": "Method",
    "multicrit.spark": "fit predict complete recommend",
}
MODELS_OF_0_1 = """
    auto rough hosvd-anfis cf ub-pearson mc-similarity total-reg svr slope-one funk-svd bias popular
    neighbours+rough hosvd+anfis factors+regression biases+svr"""


@pytest.mark.parametrize(
    "module", [pytest.param(module, marks=[pytest.mark.system] * ("spark" in module)) for module in RELEASE_0_1]
)
def test_documented_names_can_be_imported(module):
    for name in RELEASE_0_1[module].split():
        assert callable(pkgutil.resolve_name(f"{module}:{name}"))


def test_documented_models_can_be_made():
    assert [mc.make_model(name).name for name in MODELS_OF_0_1.split()] == MODELS_OF_0_1.split()


def test_all_lists_just_what_the_package_offers():
    offered = {name for name, value in inspect.getmembers(mc) if callable(value) and not name.startswith("_")}
    assert offered == set(mc.__all__)


def test_importing_and_asking_for_help_load_no_heavy_library():
    script = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr));"
        "from multicrit.cli.app import main; main(['--help'])"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stderr.split()
    assert "typer" in loaded
    assert {"numpy", "polars", "numba", "scipy", "rich"}.isdisjoint(loaded)
