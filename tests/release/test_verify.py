"""`tfci verify`, and how it tells two files apart."""

import gzip
import io
import tarfile
import zipfile

import pytest
from support.archives import zipped
from support.clones import TRUST, another_user, contents, push_to_new_remote
from support.matrices import DAY, matrix, with_release

from tfci.release.archives import mismatches

ZIP = "python3 -m zipfile -c $TFCI_OUTPUT_DIR/a.zip"


def verify(project, *arguments, code):
    result = project.tfci("verify", "--json", *map(str, arguments))
    assert (result.code, result.json["reproducible"]) == (code, code == 0), result.err
    return result.json


def fields(document):
    return [(d["member"], d["field"]) for each in document["files"] for d in each["differences"]]


def test_an_identical_job_is_built_twice_and_the_checkout_is_untouched(anywhere):
    step = "[[ ! -e ~/seen && ! -e seen ]]; touch ~/seen seen; cat new > $TFCI_OUTPUT_DIR/out"
    anywhere.jobs(j=[step]).commit()
    before = contents(anywhere.write({"new": "uncommitted"}).root)
    document = verify(anywhere, "j", code=0)
    assert [run["status"] for run in document["runs"]] == ["passed", "passed"]
    assert contents(anywhere.root) == before


def test_the_builds_differ_in_path_time_and_umask(project):
    probes = {"path": "pwd", "time": "date +%s", "umask": "umask", "same": "echo $TFCI_RUN_DATE"}
    probes |= {"mode": "stat -c %a ci/jobs.yaml", "age": "date -r ci/jobs.yaml +%F"}
    project.jobs(j=[f"{command} > $TFCI_OUTPUT_DIR/{name}" for name, command in probes.items()])
    project.commit()
    files = verify(project, "j", code=1)["files"]
    assert [each["name"] for each in files if each["first"] == each["second"]] == ["same"]


def test_archive_metadata_is_told_apart_from_a_members_content(project):
    project.jobs(
        metadata=[f"echo same > member; {ZIP} member"],
        content=[f"date +%s > b; echo > a; chmod 644 a b; touch -d 2020-01-01 a b; {ZIP} a b"],
    ).commit()
    assert fields(verify(project, "metadata", code=1)) == [("member", "time"), ("member", "mode")]
    result = project.tfci("verify", "content")
    assert (result.code, result.out.count("b: content"), "a: " in result.out) == (1, 1, False)
    assert "not reproducible" in result.out


def test_a_published_run_is_rebuilt_elsewhere_and_a_swapped_file_is_found(project, tmp_path):
    push_to_new_remote(with_release(project)).write({"untracked": ""})
    matrix(project, "--only=old,cpu", "--partial", "--date", DAY)
    (record,) = project.root.glob("build_output/published/*/*/records/*.zip")
    stranger = another_user(project, tmp_path / "stranger")
    assert stranger.tfci("verify", str(record)).refused(2, "needs your consent")
    verify(stranger, record, *TRUST, code=0)
    with zipfile.ZipFile(next(record.parents[1].glob("*.whl")), "a") as wheel:
        wheel.writestr("extra.py", "")
    assert fields(verify(stranger, record, *TRUST, code=1)) == [("extra.py", "presence")]


def test_what_cannot_be_compared_is_never_called_reproducible(project):
    project.jobs(empty=["true"], fails=["false"])
    assert project.tfci("verify", "empty").refused(2, "not in git")
    project.commit()
    assert project.tfci("verify", "empty").refused(2, "no artifacts")
    assert project.tfci("verify", "emtpy").refused(2, "did you mean 'empty'")
    assert len(verify(project, "fails", code=1)["runs"]) == 1


def tar_gz(members, gzip_time=1, **facts):
    plain = io.BytesIO()
    with tarfile.open(fileobj=plain, mode="w") as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            for field, value in {"size": len(data), **facts}.items():
                setattr(info, field, value)
            archive.addfile(info, io.BytesIO(data))
    return gzip.compress(plain.getvalue(), mtime=gzip_time)


A_AND_B = {"a": b"1", "b": b"2"}


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        (tar_gz(A_AND_B), []),
        (tar_gz(A_AND_B, gzip_time=2), [(None, "gzip time")]),
        (tar_gz(A_AND_B, uid=7), [("a", "owner"), ("b", "owner")]),
        (tar_gz({"b": b"2", "a": b"1"}), [(None, "order")]),
        (tar_gz({"a": b"9", "c": b""}), [("a", "content"), ("b", "presence"), ("c", "presence")]),
        (tar_gz(A_AND_B) + gzip.compress(bytes(512), mtime=0), [(None, "packing")]),
        (tar_gz(A_AND_B)[:40], [(None, "content")]),
        (b"PK but no zip file", [(None, "content")]),
    ],
    ids=range(8),
)
def test_each_difference_is_named_also_within_another_archive(tmp_path, second, expected):
    paths = [tmp_path / "first", tmp_path / "second"]
    for path, data in zip(paths, (tar_gz(A_AND_B), second), strict=True):
        path.write_bytes(data)
        zipped(path.with_suffix(".zip"), {zipfile.ZipInfo("in"): data})
    assert [(each.member, each.field) for each in mismatches(*paths)] == expected
    nested = mismatches(*(path.with_suffix(".zip") for path in paths))
    assert [each.member for each in nested] == [f"in!{m}" if m else "in" for m, _ in expected]
