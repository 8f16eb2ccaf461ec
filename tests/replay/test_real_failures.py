"""Verdicts on what real compilers and test runners print."""

import itertools

import pytest
from support.clones import push_to_new_remote
from support.programs import need_program
from support.runners import RUNNERS, build_gtest_program, install_jest, rust_programs

from tfci.model.outcome import outcome_of
from tfci.replay.verdict import judge
from tfci.store.records import read_record

_PROGRAMS = {
    "jest": install_jest,
    "gtest": build_gtest_program,
    "cargo test": lambda _: rust_programs(),
}


@pytest.mark.runners
@pytest.mark.parametrize("name", RUNNERS)
def test_a_repeat_is_the_same_and_no_other_failure_is(project, tmp_path, name):
    runner = RUNNERS[name]
    need_program(runner.program)
    if name in _PROGRAMS:
        (folder := tmp_path / "programs").mkdir()
        project.env["PATH"] = f"{_PROGRAMS[name](folder)}:{project.env['PATH']}"
    push_to_new_remote(project.jobs(j=[runner.command]))
    records, repeats = {}, {}
    for body in runner.failures:
        project.write(runner.with_failure(body)).commit()
        run = project.run("j", code=1)
        records[body] = read_record(project.run_folder(run) / "record.json")
        replay = project.repro("last")  # at another path, and with an empty HOME
        if replay["verdict"] != "same":
            repeats[body] = replay["verdict_reasons"], replay["compared"]
    assert repeats == {}

    def is_same(a, b):
        return judge(outcome_of(records[a]), records[b], (), other_code=True).word == "same"

    assert [pair for pair in itertools.permutations(records, 2) if is_same(*pair)] == []
