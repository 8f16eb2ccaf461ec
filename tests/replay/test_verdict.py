"""When two failures count as the same."""

import json

import pytest
from msgspec.structs import replace
from support.project import REPOSITORY

from tfci.model.outcome import outcome_of
from tfci.model.record import BuildError, Log
from tfci.model.signature import signature
from tfci.replay.verdict import judge
from tfci.store.records import read_record

RECORD = read_record(REPOSITORY / "tests/fixtures/record-format-1.json")
FAILED = next(test for test in RECORD.tests if test.status == "failed")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("error: cannot open /home/ci/w/a.txt", "error: cannot open /tmp/tmpq1/b"),
        ("[  FAILED  ] Sum.Works (12 ms)", "[  FAILED  ] Sum.Works (3400 ms)"),
        ("= 1 failed, 2 passed in 0.12s =", "= 1 failed, 2 passed in 9.80s ="),
        ("2026-07-10T21:55:22.55Z fatal", "2027-01-02T01:02:03.00Z fatal"),
        ("Fri Jul  3 21:55:22 UTC 2026", "Mon Jan 11 01:02:03 UTC 2027"),
        (
            "F0710 21:55:22.554469  1234 a.cc:7] Check failed",
            "F0102 01:02:03.000001 99 a.cc:9] Check failed",
        ),
        (
            "==123==ERROR: use-after-free at 0x602000000010",
            "==9==ERROR: use-after-free at 0x7ffd00000a10",
        ),
        ("t.sh: line 3: 4711 Aborted ./t", "t.sh: line 4: 12 Aborted ./t"),
        (
            "seed 1\n\x1b[31mError: x\x1b[0m\nINFO: 3 processes",
            "seed 2\nError: x\nINFO: 9 processes",
        ),
    ],
)
def test_paths_times_and_the_like_do_not_count(first, second):
    assert signature(first) == signature(second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("expected 3, got 4\nFAILED", "expected 3, got 5\nFAILED"),
        ("KeyError: 'a'", "ValueError: 'a'"),
        ("no such target //a:one", "no such target //a:two"),
        ("a.cc:1: error: x", "b.cc:1: error: x"),
        ("the sum is off", "the product is off"),
    ],
)
def test_what_the_failure_says_does_count(first, second):
    assert signature(first) != signature(second)


def verdict(original, replay):
    found = judge(outcome_of(original), replay, lacks=())
    return found.word, " ".join(found.reasons)


def with_tests(*tests):
    return replace(RECORD, tests=tests)


def test_other_tests_or_another_way_of_failing_are_different():
    other_way = replace(FAILED, log=Log(file="", tail="Segmentation fault"))
    assert verdict(RECORD, RECORD)[0] == "same"
    for replay, reason in (
        (with_tests(other_way), "in another way"),
        (with_tests(replace(FAILED, status="timeout")), "in another way"),
        (with_tests(FAILED, replace(FAILED, label="//b")), "//b failed only in the replay"),
    ):
        assert verdict(RECORD, replay)[0] == "different"
        assert reason in verdict(RECORD, replay)[1]


def test_many_failures_are_compared_by_the_first_few_and_their_count():
    many = [replace(FAILED, label=f"//t:{number:03}") for number in range(50)]
    assert verdict(with_tests(*many), with_tests(*reversed(many)))[0] == "same"
    assert verdict(with_tests(*many), with_tests(*many[:-1]))[0] == "different"


def test_a_compile_error_is_the_same_whichever_target_met_it_first():
    def broken(label, text):
        log = Log(file="", tail=text)
        error = BuildError(label=label, message=f"Compiling {label}", step=FAILED.step, log=log)
        return replace(RECORD, tests=(), build_errors=(error,))

    assert verdict(broken("//a", "x.h:1: error: a"), broken("//b", "x.h:1: error: a"))[0] == "same"
    assert (
        verdict(broken("//a", "x.h:1: error: a"), broken("//a", "x.h:1: error: b"))[0]
        == "different"
    )


def test_a_result_from_a_cache_is_not_reproduced():
    assert verdict(RECORD, with_tests(replace(FAILED, cached=True))) == (
        "unknown",
        f"the result of {FAILED.label} came from a cache",
    )


@pytest.mark.parametrize(
    ("command", "code", "expected"),
    [
        ('echo "error in $PWD/x at $(date)"; echo $RANDOM > $TFCI_OUTPUT_DIR/a; exit 2', 1, "same"),
        ('echo "error: $V"; exit 2', 1, "different"),
        ("exit ${V:-2}", 1, "different"),
        ("echo steady > $TFCI_OUTPUT_DIR/a", 0, "same"),
        ("echo $V > $TFCI_OUTPUT_DIR/a", 0, "different"),
    ],
)
def test_a_real_replay_is_judged_by_its_failure_or_else_its_artifacts(ci, command, code, expected):
    ci.run("--", "bash", "-c", command, code=code)
    assert ci.repro("last", "--set", "V=3", code=code)["verdict"] == expected


def test_a_time_limit_is_replayed_and_an_unfinished_original_has_no_verdict(ci):
    record = ci.run("--timeout=1s", "--", "sleep", "600", code=1)
    assert ci.repro("last")["verdict_reasons"] == ["step 'command' hit its time limit in both"]
    ci.write({"../r.json": json.dumps(record | {"status": "interrupted"})})
    assert ci.repro("../r.json", "--allow=host")["verdict"] == "unknown"
