"""Small studies and tables of groups, for the workflows that run many fits."""

import pandas as pd

import bayes_coins as bc

QUICK_STUDY = {"replicates": 3, "rounds": 40, "seed": 1, "jobs": 1}
SMALL_STUDY = {"theta": [0.2, 0.9], "rounds": 20, "tosses": 30, "replicates": 6, "seed": 1}


def sites(*names):
    drawn = {name: bc.simulate([0.8, 0.3], rounds=25, tosses=20, seed=len(name)) for name in names}
    frames = [
        pd.DataFrame({"site": n, "heads": d.heads, "tosses": d.tosses, "coin": ""})
        for n, d in drawn.items()
    ]
    return pd.concat(frames).sort_index(kind="stable").reset_index(drop=True)


def timeless(study):
    return study.replicates.drop(columns="seconds")
