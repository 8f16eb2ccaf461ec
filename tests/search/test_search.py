"""The search alone, against made-up worlds whose causes are known."""

import itertools
import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.worlds import flaky_search, line_of, number, solve

from tfci.search.search import PATIENCE, State
from tfci.source.history import History


def ancestors(parents, commit):
    found, waiting = set(), [commit]
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += parents.get(name, [])
    return found


@st.composite
def graphs(draw):
    """Commits with merges, all of which lead to the last."""
    parents = {}
    for n in range(1, draw(st.integers(1, 40)) + 1):
        earlier = draw(st.sets(st.integers(max(n - 6, 0), n - 1), min_size=1, max_size=3))
        parents[f"c{n}"] = [f"c{each}" for each in sorted(earlier)]
    kept = ancestors(parents, top := f"c{len(parents)}")
    return History("c0", top, {c: own for c, own in parents.items() if c in kept}, {}, ("c0",))


@pytest.mark.parametrize("culprit", range(1, 65))
def test_any_commit_of_64_takes_at_most_10_trials(culprit):
    found, tried = solve(line_of(64), 0, lambda state: number(state) >= culprit)
    assert found.commits == (f"c{culprit}",)
    assert len(tried) <= 10


def test_a_few_other_differences_cost_a_commit_search_nothing_unless_it_is_among_the_last():
    for culprit in range(1, 65):
        found, tried = solve(line_of(64), 2, lambda state, c=culprit: number(state) >= c)
        assert (found.commits, found.failing.factors) == ((f"c{culprit}",), set())
        assert len(tried) <= (10 if culprit <= 62 else 12)


@pytest.mark.parametrize("commits", [0, 64])
def test_any_factor_of_20_takes_at_most_12_trials(commits):
    for culprit in range(20):
        found, tried = solve(line_of(commits), 20, lambda state, c=culprit: c in state.factors)
        assert (found.commits, found.failing) == ((), State("c0", frozenset({culprit})))
        assert len(tried) <= 12


@given(st.lists(st.frozensets(st.integers(0, 11), min_size=1, max_size=4), min_size=1, max_size=4))
def test_no_subset_of_an_answer_fails(causes):
    def fails(factors):
        return any(cause <= set(factors) for cause in causes)

    found, _ = solve(line_of(0), 12, lambda state: fails(state.factors))
    answer = found.failing.factors
    assert fails(answer)
    smaller = (itertools.combinations(answer, size) for size in range(len(answer)))
    assert not any(map(fails, itertools.chain(*smaller)))


@given(graphs(), st.integers(0, 6), st.integers())
def test_in_a_world_without_any_order_no_member_of_an_answer_can_be_left_out(history, count, seed):
    ends = {State("c0"): "good", State(history.bad, frozenset(range(count))): "bad"}

    def result_of(state):
        dice = random.Random(f"{seed} {state.commit} {sorted(state.factors)}")
        return ends.get(state) or dice.choice(["good", "good", "bad", "bad", "skip"])

    found, _ = solve(history, count, result_of)
    assert result_of(found.failing) == "bad"
    assert all(result_of(found.failing.without(each)) != "bad" for each in found.failing.factors)
    assert all(result_of(each) == "good" for each in found.before)


@given(graphs(), st.frozensets(st.integers(0, 7), max_size=3), st.data())
def test_a_commit_behind_merges_is_found_with_just_the_factors_that_it_needs(history, needs, data):
    parents = history.toward_bad
    culprit = data.draw(st.sampled_from(list(parents)))

    def fails(state):
        return culprit in ancestors(parents, state.commit) and needs <= state.factors

    found, _ = solve(history, 8, fails)
    assert (found.commits, found.failing) == ((culprit,), State(culprit, needs))


@given(graphs(), st.data())
def test_a_range_has_the_culprit_and_only_what_no_trial_could_clear(history, data):
    parents = history.toward_bad
    culprit = data.draw(st.sampled_from(list(parents)))
    broken = data.draw(st.sets(st.sampled_from(list(parents)))) - {history.bad}

    def result_of(state):
        return "skip" if state.commit in broken else culprit in ancestors(parents, state.commit)

    found, _ = solve(history, 0, result_of)
    assert culprit in found.commits
    assert set(found.commits[:-1]) <= broken


def test_a_broken_stretch_far_from_the_culprit_is_not_walked_through():
    def result_of(state):
        return "skip" if 20 <= number(state) <= 45 else number(state) >= 55

    found, tried = solve(line_of(64), 0, result_of)
    assert found.commits == ("c55",)
    assert len(tried) <= 12


def test_a_fix_that_only_the_good_end_has_is_found():
    ours = {f"g{n}": [f"g{n - 1}"] for n in range(1, 9)}
    history = History("g8", "b1", {"b1": ["g0"]}, ours, ("g0",))
    found, _ = solve(history, 0, lambda state: state.commit[0] == "b" or number(state) < 5)
    assert (found.commits, found.is_lacking, found.failing.commit) == (("g5",), True, "g4")


def outcomes(good_rate, bad_rate, repeat):
    return Counter(flaky_search(seed, good_rate, bad_rate, repeat)[0] for seed in range(300))


@pytest.mark.parametrize(("good_rate", "bad_rate"), [(0, 0.5), (0, 0.9), (0.3, 1)])
def test_with_repeat_the_commit_behind_a_flaky_end_is_found(good_rate, bad_rate):
    seen = outcomes(good_rate, bad_rate, repeat=5)
    assert seen["right"] >= 295
    assert seen["wrong"] <= 1


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_with_repeat_a_flake_that_every_commit_has_is_blamed_on_one_in_under_1_percent(rate):
    assert outcomes(rate, rate, repeat=5)["wrong"] < 3


@pytest.mark.parametrize("start", [0, 1])
@pytest.mark.parametrize("commits", [1, 8, 32, 64])
def test_a_flake_that_alternates_blames_no_commit(commits, start):
    turns = itertools.count(start)
    assert solve(line_of(commits), 0, lambda _: next(turns) % 2)[0] == "flaky"


def test_a_flake_is_noticed_without_being_asked_for():
    passes_once = iter([False])
    found, _ = solve(line_of(64), 0, lambda s: number(s) >= 9 and next(passes_once, True))
    assert found.commits == ("c9",)
    assert found.confidence >= 0.99


@pytest.mark.parametrize("fails", [True, False])
def test_ends_that_behave_alike_have_no_cause(fails):
    conclusion, tried = solve(line_of(64), 3, lambda _: fails)
    assert (conclusion, len(tried)) == ("alike", PATIENCE + 1)
