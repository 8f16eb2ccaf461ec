"""Each way to fetch a repository replays at the recorded commit, after the branch has moved."""

import random

import pytest
from support.clones import TRUST
from support.internet import BREAKS, WORKS
from support.searches import why

FETCH = "git init -q ~/got; cd ~/got; git fetch -q"
FORMS = {
    "partial": "git clone -q --filter=blob:none {url} ~/got",
    "one branch": "git clone -q --depth=1 --branch=main {url} ~/got",
    "fetch": f"{FETCH} --depth=1 {{url}} main; git checkout -q FETCH_HEAD",
    "by id": f"{FETCH} {{url}} $(git ls-remote {{url}} HEAD | cut -f1); git checkout -q FETCH_HEAD",
    "deepened": "git clone -q --depth=1 {url} ~/got; git -C ~/got fetch -q --unshallow",
    "submodule": "git init -q ~/got; cd ~/got; git submodule add -q {url} other",
}


@pytest.mark.parametrize("form", FORMS)
def test_it_replays_and_its_commit_is_found(recorded, internet, nightly, tmp_path, form):
    url, other = internet.repository("other")
    other.git("config", "uploadpack.allowFilter", "true")
    for number in range(40):  # git compresses a long request
        other.git("tag", "--annotate", "--message=A tag", f"v{number}")
    laptop = nightly(FORMS[form].format(url=url))
    green = recorded.export(tmp_path / "green.zip", recorded.run("check")["id"])
    other.commit()
    culprit, tip = other.write({"says.txt": BREAKS}).commit(), other.commit()
    record = recorded.run("check", code=1)
    assert record["repositories"] == [{"url": url, "commit": tip}]
    red = recorded.export(tmp_path / "red.zip")
    other.write({"says.txt": WORKS}).commit()
    assert laptop.repro(red, *TRUST)["verdict"] == "same"
    assert why(laptop, green, red, "--repeat=1", *TRUST)["causes"][0]["commits"] == [culprit]


def test_a_commit_that_the_server_has_lost_gives_no_verdict(recorded, internet, nightly, tmp_path):
    url, other = internet.repository("other")
    laptop = nightly(f"git clone -q {url} ~/got")
    other.write({"big": random.Random(1).randbytes(2 << 20), "says.txt": BREAKS}).commit()
    recorded.run("check", code=1)
    other.git("reset", "--quiet", "--hard", "HEAD^")
    other.git("reflog", "expire", "--expire=now", "--all")
    other.git("gc", "--quiet", "--prune=now")
    assert laptop.repro(recorded.export(tmp_path / "red.zip"), *TRUST)["verdict"] == "unknown"
    assert recorded.repro("last")["verdict"] == "same"
