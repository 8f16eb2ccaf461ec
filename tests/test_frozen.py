"""The stand-in for dataclasses keeps their promises."""

import pickle

import pytest

from tfci.config.compose import Config
from tfci.model.configured import Step
from tfci.model.frozen import replace
from tfci.model.recipe import Recipe
from tfci.model.record import StepResult


def test_values_compare_hash_and_copy_by_their_fields():
    step = Step(run="b", name="a")
    assert list(vars(step)) == ["name", "run", "timeout", "secrets"]
    assert {step, pickle.loads(pickle.dumps(step)), replace(step, run="b")} == {step}
    assert step not in (replace(step, run="c"), StepResult(name="a", run="b"))
    assert Recipe().overrides is not Recipe().overrides


def test_mistakes_raise():
    for given in ({"name": "a"}, {"name": "a", "run": "b", "other": 1}):
        with pytest.raises(TypeError):
            Step(**given)
    with pytest.raises(AttributeError):
        Step(name="a", run="b").run = "c"


def test_a_config_does_not_show_its_secrets():
    assert "hidden" not in repr(Config((), {}, {"A": "hidden"}, {}, (), ""))
