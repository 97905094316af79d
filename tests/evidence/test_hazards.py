import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from lifelines.statistics import proportional_hazard_test

import bicsel


def survival(seed, fades=False):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(300, 3)), columns=["a", "b", "c"])
    times = rng.exponential(np.exp(-frame.a - 0.7 * frame.b))
    if fades:  # b stops mattering
        times = np.where(times > 0.4, 0.4 + rng.exponential(np.exp(-frame.a + 0.7 * frame.b)), times)
    return frame.assign(time=times, event=rng.random(300) < 0.8)


def hazards(frame):
    return (
        bicsel.select(frame, ("time", "event"), keep=["a", "b"], max_terms=0).proportional_hazards().set_index("term")
    )


def test_it_agrees_with_lifelines_and_finds_an_effect_that_fades():
    frame = survival(0, fades=True)
    peer = CoxPHFitter().fit(own := frame.drop(columns="c"), "time", "event")
    expected, found = proportional_hazard_test(peer, own, time_transform="rank").summary, hazards(frame)
    assert found.chi_square[["a", "b"]].to_list() == pytest.approx(expected.test_statistic.to_list(), rel=1e-3)
    assert found.p_value["b"] < 1e-6 and found.p_value["(all terms)"] < 1e-6


def test_it_keeps_its_level():
    assert np.mean([hazards(survival(seed)).p_value["(all terms)"] < 0.1 for seed in range(100)]) < 0.17


def test_other_families_are_refused():
    with pytest.raises(bicsel.InputError, match="for a Cox model"):
        bicsel.select(survival(0), "a").proportional_hazards()
