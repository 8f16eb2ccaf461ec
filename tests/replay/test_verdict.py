"""When two failures count as the same."""

import json

import pytest
from msgspec.structs import replace
from support.project import REPOSITORY

from tfci.logs.excerpt import find_excerpt
from tfci.logs.noise import denoiser
from tfci.model.outcome import outcome_of
from tfci.model.record import BuildError, Log
from tfci.model.tail_signature import tail_signature
from tfci.replay.verdict import judge
from tfci.store.records import read_record

RECORD = read_record(REPOSITORY / "tests/fixtures/record-format-1.json")
FAILED = next(test for test in RECORD.tests if test.status == "failed")


def signature(log):
    return find_excerpt(log, denoiser(RECORD)).signature


FRAMES = "".join(f"\tat org.junit.Runner.run{n}(Runner.java:{n})\n" for n in range(30))
CLEANING = "".join(f"tidy file {n}\n" for n in range(100))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (
            "error: cannot open /tmp/tmpq1w2e3r4/a.txt",
            "error: cannot open /tmp/tmp.Zx81kLmnOp/a.txt",
        ),
        ("error: no /tmp/build-x7_k2m9q/a", "error: no /tmp/build-Qw3rTy/a"),
        (f"error: no {RECORD.machine.checkout}/a", "error: no /home/b/.cache/tfci/clones/1f-0/a"),
        (
            "a.cc:1: Failure\n[  FAILED  ] Sum.Works (12 ms)",
            "a.cc:1: Failure\n[  FAILED  ] Sum.Works (3400 ms)",
        ),
        ("E  assert 1\n= 1 failed, 2 passed in 0.12s =", "E  assert 1\n= 1 failed in 9.80s ="),
        ("2026-07-10T21:55:22.55Z fatal: a", "2027-01-02T01:02:03.00Z fatal: a"),
        ("Fri Jul  3 21:55:22 UTC 2026", "Mon Jan 11 01:02:03 UTC 2027"),
        (
            "F0710 21:55:22.554469  1234 a.cc:7] Check failed",
            "F0102 01:02:03.000001 99 a.cc:7] Check failed",
        ),
        (
            "==123==ERROR: use-after-free at 0x602000000010",
            "==9==ERROR: use-after-free at 0x7ffd00000a10",
        ),
        ("t.sh: line 3: 4711 Aborted ./t", "t.sh: line 3: 12 Aborted ./t"),
        (
            "seed 1\n\x1b[31mError: x\x1b[0m\nINFO: 3 processes",
            "seed 2\nError: x\nINFO: 9 processes",
        ),
        (
            "E  assert <Job id=140234567890123> is None",
            "E  assert <Job id=139876543210987> is None",
        ),
        ("panic: a\nm.TestSum(0x0?)", "panic: a\nm.TestSum(0xc000096680?)"),
        ("panic: a\npanic({0x508f40, 0x551dd0})", "panic: a\npanic({0x509f60?, 0x552df0?})"),
        (
            "panic: a\nexample.com/m.(*T).Run(0x1?, {0x52a1b3?, 0x7}, _, ...)",
            "panic: a\nexample.com/m.(*T).Run(0xc0000a2000, {0x0?, 0x7}, 0x2, ...)",
        ),
        ("error: Lock@1b6d3586 is held", "error: Lock@4554617c is held"),
        ("✕ sum (1 ms)\nerror: a", "✕ sum\nerror: a"),
        ("error: a\nerror: b", "error: b\nerror: a"),
        ("[ 50%] Building a.o\na.c:1:2: error: x", "a.c:1:2: error: x"),
    ],
)
def test_what_varies_between_repeats_does_not_count(first, second):
    assert signature(first) == signature(second)
    assert signature(first).gap is None


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("expected 3, got 4\nFAILED", "expected 3, got 5\nFAILED"),
        ("KeyError: 'a'", "ValueError: 'a'"),
        ("no such target //a:one", "no such target //a:two"),
        ("a.cc:1: error: x", "b.cc:1: error: x"),
        ("the sum is off", "the product is off"),
        ("error: cannot open /etc/a.conf", "error: cannot open /etc/b.conf"),
        ("error: cannot open /tmp/first.txt", "error: cannot open /tmp/second.txt"),
        ("error: no /tmp/shard_01/a", "error: no /tmp/shard_02/a"),
        ("error: no /tmp/FirstFile", "error: no /tmp/OtherFile"),
        ("error: no /tmp/first_x7k2m9qa/a", "error: no /tmp/other_x7k2m9qa/a"),
        ("expected 0xdeadbeef", "expected 0xcafebabe"),
        ("error: m.Sum(0x1) is wrong", "error: m.Sum(0x2) is wrong"),
        ("expected 1.5s, got 2.5s", "expected 1.5s, got 3.5s"),
        ("error: cannot reach localhost:5432", "error: cannot reach localhost:6379"),
        ("error: no user with id=5", "error: no user with id=6"),
        (f"java.lang.AssertionError\n{FRAMES}", f"java.lang.NullPointerException\n{FRAMES}"),
        (f"checksum mismatch\n{CLEANING}", f"protoc: command not found\n{CLEANING}"),
        ("[ RUN      ] A.One\nSegmentation fault", "[ RUN      ] A.Two\nSegmentation fault"),
    ],
)
def test_what_the_failure_says_does_count(first, second):
    assert signature(first).message != signature(second).message


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (f"the sum is off\n{CLEANING}", f"the product is off\n{CLEANING}"),
        ("panic: a\nm.First(0x0?)", "panic: a\nm.Second(0x0?)"),
        ("sum 5\nerror: the check failed", "sum 6\nerror: the check failed"),
        (f"1c1\n< 5\n---\n> 4\n{CLEANING}error: a", f"1c1\n< 6\n---\n> 4\n{CLEANING}error: a"),
        ("error: the check failed\nsum 5\n\nthe end", "error: the check failed\nsum 6\n\nthe end"),
        ("ERROR: the same old thing\nsum 5", "ERROR: the same old thing\nsum 6"),
        (
            "AError\n\tat A.check(A.java:1)\n\tat A.main(A.java:7)",
            "AError\n\tat A.check(A.java:1)\n\tat A.main(A.java:8)",
        ),
    ],
)
def test_lines_that_may_be_the_reason_leave_a_doubt(first, second):
    assert signature(first) != signature(second)


@pytest.mark.parametrize(
    "log", ["", "Building...\n", "make: *** [Makefile:2: all] Error 1", "FAILED\n1 failed in 0.1s"]
)
def test_that_it_failed_is_no_evidence_of_how(log):
    assert signature(log).gap == "silent"


def test_the_hash_of_an_older_records_tail_stays_what_it_was():
    assert tail_signature("a.cc:1: error: x in 0.5s\nthe end") == "e899cd2e"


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


def test_an_older_record_has_only_the_first_few_of_many_failures_and_their_count():
    many = [replace(FAILED, label=f"//t:{number:03}") for number in range(50)]
    assert verdict(with_tests(*many), with_tests(*reversed(many)))[0] == "unknown"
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
        ("echo Checking...; [[ -n $V ]]; false", 1, "unknown"),
        ('echo "sum $V"; printf "tidy %s\\n" {1..50}; exit 1', 1, "unknown"),
        ('echo "error: $V"; printf "tidy %s\\n" {1..5000}; exit 1', 1, "different"),
        ('seq 900000; echo "error: sum $V"; seq 900000; exit 1', 1, "different"),
        ('seq 900000; echo "error: a"; seq 900000; exit 1', 1, "same"),
        ('seq 900000; echo "sum $V"; seq 900000; exit 1', 1, "unknown"),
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


def reporting(ci, cases):
    """`cases` is bash that prints a report's cases."""
    report = f'{{ echo "<testsuite>"; {cases}; echo "</testsuite>"; }} >$TFCI_OUTPUT_DIR/r.xml'
    return ci.jobs(j={"steps": [f"{report}; exit ${{CODE-1}}"], "reports": ["r.xml"]})


def test_every_failed_test_is_compared_also_by_a_line(ci):
    case = (
        """echo "<testcase name='t$n'><failure message='got $((n == 59 ? V : 0))'/></testcase>\""""
    )
    reporting(ci, f"for n in {{10..59}}; do {case}; done").commit()
    word = ci.tfci("run", "j").word
    ci.run("--", "true")
    assert ci.repro(word)["verdict"] == "same"
    assert ci.repro(word, "--set", "V=1")["verdict"] == "different"


def test_a_pass_with_more_skipped_tests_is_different(ci):
    reporting(ci, """echo "<testcase name='t'>${V-}</testcase>"; CODE=0""").run("j")
    assert ci.repro("last", "--set", "V=<skipped/>", code=0)["verdict"] == "different"


def test_other_lines_are_different_unless_the_source_has_changed(ci):
    script = "#!/bin/bash\n[[ -n ${V-} ]] || nothing-here || exit\nnothing-here\n"
    run = ci.write({"check.sh": script}).run("check", code=1)["id"]
    assert ci.repro(run, "--set", "V=1")["verdict"] == "different"
    ci.write({"check.sh": script.replace("\n", "\n\n", 1)})
    assert ci.repro(run, "--here")["verdict"] == "unknown"


def test_the_message_comes_first_in_the_summary_and_is_shown_as_compared(ci):
    trace = f"java.lang.NullPointerException: no device\n\tat Main.run(Main.java:7)\n{FRAMES}"
    ci.write({"trace": trace + CLEANING}).run("--", "bash", "-c", "cat trace; exit 1", code=1)
    message = "    | java.lang.NullPointerException: no device\n    | \tat Main.run(Main.java:7)\n"
    assert f"\nFailure\n{message}\nEnd of the log\n" in ci.tfci("show").out
    assert f"\nCompared\n  command, in both\n{message}" in ci.tfci("repro", "last").out


def test_an_older_record_that_kept_too_little_gives_no_verdict(ci):
    ending = "echo 'make: *** [Makefile:2: all] Error 1'; exit 2"
    for command, verdicts in (
        (f"echo checksum mismatch $V; {ending}", ["same", "unknown"]),
        (f"echo checksum mismatch $V; seq 30; {ending}", ["unknown", "unknown"]),
    ):
        record = ci.run("--", "bash", "-c", command, code=1)
        del record["steps"][0]["excerpt"]
        ci.write({"../old.json": json.dumps(record)})
        replays = (ci.repro("../old.json", "--allow=host", f"--set=V={v}") for v in ("", "2"))
        assert [each["verdict"] for each in replays] == verdicts


def test_diff_and_why_show_how_the_logs_differ_without_the_noise(ci, tmp_path):
    outside = tmp_path / "outside"
    command = f'date; echo "in $PWD, took 0.${{RANDOM}}s"; cat {outside}; grep -q right {outside}'
    runs = []
    for text, code in (("right\n", 0), ("wrong\n", 1)):
        outside.write_text(text)
        runs.append(ci.run("--", "bash", "-c", command, code=code)["id"])
    changed = ["-right", "+wrong"]
    assert ci.tfci("diff", "--json", "--logs", *runs).json["logs"][-2:] == changed
    assert "  | -right\n  | +wrong\n" in ci.tfci("why", "--repeat=1", *runs).out
    replay = ci.repro(runs[1])["id"]
    assert "The logs do not differ" in ci.tfci("diff", "--logs", runs[1], replay).out
    ci.write({"../bare.json": json.dumps(ci.tfci("show", "--json").json | {"id": "bare"})})
    assert ci.tfci("diff", "--logs", "last", "../bare.json").refused(2, "without its log")


def test_why_refuses_a_good_run_that_failed_as_the_bad_one_did(ci, laptop):
    first, second = (ci.tfci("run", "--json", "check") for _ in range(2))
    assert ci.tfci("why", first.json["id"], "last").refused(2, "GOOD failed too")
    assert laptop.tfci("why", first.word, second.word).refused(2, "GOOD failed too")
    assert len(ci.tfci("runs", "--json").json) == 2
