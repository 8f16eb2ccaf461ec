"""`why` within a locked toolchain, with a real channel and a real solver."""

import pytest
from support.searches import causes, job_of, why


@pytest.fixture
def upgrade(project, channel):
    """Takes the package whose release 2 breaks the job, and what each release needs."""

    def search(culprit, before, after, also="true", code=0):
        project.env |= {"TFCI_TOOLS": "app", "TFCI_TOOLS_CHANNEL": channel.url}
        job_of(project, f"[[ $({culprit}-tool) == '{culprit} 2 '* ]] && {also}")
        runs = []
        for version, packages in (("1", before), ("2", after)):
            for name, needs in packages.items():
                channel.add(name, version, needs)
            assert project.tfci("lock", "--upgrade").code == 0
            project.commit()
            runs.append(project.run("check", code=len(runs))["id"])
        channel.add(culprit, "3")
        return why(project, *runs, code=code)

    return search


def test_it_names_the_one_package_of_four(upgrade):
    packages = {"app": ["colours", "plugins", "words"], "colours": [], "plugins": [], "words": []}
    report = upgrade("plugins", packages, packages)
    assert causes(report) == [("package", "plugins")]
    assert (report["causes"][0]["good"], report["causes"][0]["bad"]) == ("1", "2")
    assert report["context"] == []


def test_a_mix_that_cannot_be_solved_is_a_skip(upgrade):
    before = {"app": ["colours", "plugins", "words ==1"], "colours": [], "plugins": [], "words": []}
    after = before | {"app": ["colours", "plugins", "words ==2", "extra"], "extra": []}
    report = upgrade("colours", before, after)
    assert causes(report) == [("package", "colours")]
    skipped = [each for each in report["runs"] if each["result"] == "skip"]
    assert {(each["id"], each["reason"]) for each in skipped} == {
        (None, "this mix of the two locks cannot be solved")
    }


def test_what_the_culprit_needs_is_not_blamed(upgrade):
    before = {"app": ["colours", "words"], "colours": [], "words": []}
    report = upgrade("app", before, before | {"app": ["colours", "words >=2"]})
    assert causes(report) == [("package", "app")]
    assert [each["name"] for each in report["context"]] == ["words"]


def test_a_failure_that_stops_during_the_second_search_is_a_flake(upgrade, tmp_path):
    packages = {"app": ["colours"], "colours": []}
    first_four = f"echo >>{tmp_path}/runs && (($(wc -l <{tmp_path}/runs) <= 4))"
    report = upgrade("colours", packages, packages, first_four, code=1)
    assert (report["conclusion"], report["causes"], report["command"]) == ("flaky", [], None)
    assert any(each["within"] for each in report["runs"])
