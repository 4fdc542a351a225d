"""Chats with two signs of a low rating: a word, and an order of turns that n-grams miss."""

import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from unheard.flows.ingest import ingest
from unheard.flows.nightly import nightly
from unheard.flows.train import train
from unheard.tracking.registry import Registry

# The network's vocabulary is too small for the telling word.
NETWORK = {"model": "turn_network", "cell": "gru", "time": False, "vocabulary": 3, "dropout": 0.0}
SMALL = {"embedding_size": 8, "hidden_size": 8, "learning_rate": 0.03, "max_epochs": 8}
SCORE_ELSEWHERE = """
import json, sys, mlflow, pandas
scores = mlflow.pyfunc.load_model(sys.argv[1]).predict(pandas.read_csv(sys.argv[2]))
ours = [module.__file__ for name, module in sys.modules.items() if name.startswith("unheard")]
print(json.dumps({"scores": list(scores["p_dissatisfied"]), "files": ours}))
"""


def trained_on(desk, folder, order_tells):
    rng, messages, ratings = np.random.default_rng(0), [], []
    for number in range(1500):
        unhappy, name = rng.random() < 0.4, f"s{number:04}"
        order = ["one", "two"][
            :: -1 if rng.random() < (order_tells if unhappy else 1 - order_tells) else 1
        ]
        word = "parcel" if rng.random() < (0.85 if unhappy else 0.15) else "letter"
        texts = [order[0], "so", order[1], "so", word, "so", "so", "so"]
        messages += [(name, ["customer", "agent"][at % 2], text) for at, text in enumerate(texts)]
        ratings.append((name, 1 if unhappy else 5))
    pl.DataFrame(messages, ["session_id", "speaker", "text"], orient="row").write_csv(
        folder / "chats.csv"
    )
    pl.DataFrame(ratings, ["session_id", "rating"], orient="row").write_csv(folder / "ratings.csv")
    ingest([folder / "chats.csv"], [folder / "ratings.csv"])
    desk.search({"blend": True, "grids": [{"model": "role_linear"}, NETWORK | SMALL]})
    return train()


def test_two_models_that_see_different_things_are_blended(empty, tmp_path):
    result = trained_on(empty, tmp_path, order_tells=0.8)
    assert set(result["model"].split(" + ")) == {"RoleLinear", "Turn-GRU"}
    assert result["figures"]["auc"] > max(row["auc"] for row in result["leaderboard"]) + 0.02
    assert nightly()["auc"] == pytest.approx(result["figures"]["auc"], abs=1e-3)

    # A process that has not imported unheard gets all of it from the registered model.
    [version] = Registry(empty.workspace).versions()
    command = [sys.executable, "-P", "-c", SCORE_ELSEWHERE, version.source, tmp_path / "chats.csv"]
    elsewhere = json.loads(subprocess.check_output(command))
    assert elsewhere["scores"] == pytest.approx(
        empty.sessions["p_dissatisfied"].to_list(), abs=1e-5
    )
    assert all("/model/code/unheard/" in file for file in elsewhere["files"])


def test_a_model_that_adds_nothing_is_not_blended(empty, tmp_path):
    assert trained_on(empty, tmp_path, order_tells=0.5)["model"] == "RoleLinear"
