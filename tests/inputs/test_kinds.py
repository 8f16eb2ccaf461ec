"""Every feature knows every kind of input."""

import json
import random
from dataclasses import dataclass, field

import pytest
from msgspec.structs import fields
from support import upstream
from support.clones import push_to_new_remote
from support.engine import import_image
from support.matrices import DAY, matrix, ran
from support.searches import causes, why

from tfci.inputs.kind import InputKind
from tfci.integrations.imported.integration import ImportedKind
from tfci.model.configured import Step
from tfci.model.plan import Plan, SandboxSpec
from tfci.model.record import Artifact
from tfci.registry import INPUT_KINDS, NOT_INPUTS
from tfci.release import provenance
from tfci.store.records import read_record
from tfci.util.codec import to_json


def test_each_field_of_a_plan_and_a_step_is_in_one_kind_or_has_a_reason():
    parts = {"steps": Step, "sandbox": SandboxSpec}
    names = [each.name for each in fields(Plan) if each.name not in parts]
    names += [f"{name}.{each.name}" for name, part in parts.items() for each in fields(part)]
    declared = [name for kind in INPUT_KINDS for name in kind.fields]
    assert sorted([*declared, *NOT_INPUTS]) == sorted(names)
    assert all(NOT_INPUTS.values())


@dataclass
class Case:
    """A matrix whose cell `j` passes, until one input changes."""

    project: object
    dice: random.Random
    fixture: object
    job: dict = field(default_factory=dict)
    more_jobs: dict = field(default_factory=dict)
    envs: list = field(default_factory=list)
    arguments: list = field(default_factory=list)

    def word(self):
        return "".join(self.dice.choices("bcdfghklmn", k=8))

    def fails_if(self, condition):
        self.run(f"if {condition}; then echo 'error: the sum is wrong'; exit 3; fi")

    def run(self, command, **keys):
        self.job["steps"] = [{"name": "main", "run": command, **keys}]
        jobs = {"j": self.job, **self.more_jobs}
        matrices = {"m": {"jobs": list(jobs), "envs": self.envs}}
        self.project.write({"ci/jobs.yaml": json.dumps({"jobs": jobs, "matrices": matrices})})


# Each sets a Case up, waits for the pass, and makes its change.
# Then it yields the name that `diff` must give, and the kind of cause that `why` must find.


def source(case):
    names = [case.word() for _ in range(3)]
    case.project.write(dict.fromkeys(names[:2], "right")).commit()
    case.fails_if(f"grep -qs wrong {' '.join(names)}")
    yield
    case.project.write({(name := case.dice.choice(names)): "wrong"})
    yield name, "patch"


def variables(case):
    name, value = case.dice.choice(["TFCI_", "MY_"]) + case.word().upper(), case.word()
    case.job["pass_env"] = ["MY_*"]
    case.project.env |= case.dice.choice([{}, {name: ""}, {name: case.word()}])
    case.fails_if(f"[[ ${{{name}-}} == {value} ]]")
    yield
    case.project.env[name] = value
    yield name, "variable"


def steps(case):
    case.run("true")
    yield
    case.fails_if(f": {case.word()}")
    yield "step 'main'", "command"


def limits(case):
    case.run("sleep 1.5", timeout=f"{case.dice.randint(2, 60)}m")
    yield
    case.run("sleep 1.5", timeout="1s")
    yield "time of 'main'", "limit"


def date(case):
    case.arguments = [f"--date={DAY}"]
    case.fails_if(f"[[ $TFCI_RUN_DATE != {DAY} ]]")
    yield
    case.arguments = [f"--date=2025-03-{case.dice.randint(10, 31)}"]
    yield "date", "variable"


def release(case):
    case.envs, case.arguments = ["nightly_upload"], ["--no-publish"]
    case.project.write({"VERSION": "1.2.0"})
    case.fails_if("[[ $TFCI_RELEASE_VERSION == *+* ]]")
    yield
    case.arguments += [f"--respin={case.dice.randint(1, 9)}"]
    yield "version", "variable"


def needed(case):
    name, outside = case.word(), case.project.root.with_name("outside")
    outside.write_text("right")
    case.more_jobs = {"build": {"steps": [{"run": f"cp {outside} $TFCI_OUTPUT_DIR/{name}"}]}}
    case.job["needs"] = ["build"]
    case.fails_if(f"grep -q wrong $TFCI_INPUT_DIR/build/{name}")
    yield
    outside.write_text("wrong")
    matrix(case.project, "--only=build")
    yield f"input build/{name}", "input"


def refs(case):
    check = "git diff --quiet origin/master || { echo 'error: it has changed'; exit 3; }"
    project = case.project.write(upstream.FILES | {"ci/official/utilities/changed.bats": check})
    project.env["TFCI_DOCKER_ENABLE"] = "0"
    case.envs = ["py311", "linux_x86"]
    case.run("./ci/official/changed_files.sh")
    earlier = [project.write({"notes": case.word()}).commit() for _ in range(4)][:-1]
    push_to_new_remote(project).git("push", "--quiet", "origin", "HEAD:master")
    yield
    project.git("push", "--quiet", "--force", "origin", f"{case.dice.choice(earlier)}:master")
    yield "ref origin/master", "ref"


def image(case):
    engine, name = case.fixture("engine"), f"tfci-test:{case.word()}"
    case.fixture("in_docker").env["TFCI_DOCKER_IMAGE"] = name
    case.fails_if("! type -P whoami")
    import_image(engine, name, ["bash", "sleep", "whoami"])
    yield
    engine.api.tag(name, "tfci-test", case.word())  # some engines drop an image with no name
    import_image(engine, name, ["bash", "sleep"])
    yield name, "image"


def toolchain(case):
    project, name = case.fixture("locked"), case.dice.choice(["hello", "helper"])
    case.fails_if(f"[[ $({name}-tool) != '{name} 1 '* ]]")
    yield
    case.fixture("channel").add(name, str(case.dice.randint(2, 9)), ["helper"] * (name == "hello"))
    assert project.tfci("lock", "--upgrade").code == 0
    yield name, "tool"


def layout(case):
    case.project.write({(name := case.word()): ""})
    case.fails_if(f"[[ $(stat --format=%a {name}) == 600 ]]")
    yield
    (case.project.root / name).chmod(0o600)
    yield "file modes", "checkout"


def downloads(case):
    internet, name = case.fixture("internet"), case.word()
    internet.trusted_by(case.project)
    case.envs = ["record_downloads"]
    case.fails_if(f"[[ $(curl -fsS {internet.put(name, 'right')}) == wrong ]]")
    yield
    yield internet.put(name, "wrong"), "download"


def services(case):
    name, word = case.word(), case.word()
    service = {"run": "echo $WORD >~/said; sleep 600", "ready": "[[ -s ~/said ]]"}
    case.job["services"] = {name: service}
    case.fails_if(f"[[ $(cat ~/said; rm ~/said) == {word} ]]")
    yield
    service["env"] = {"WORD": word}
    case.run(case.job["steps"][0]["run"])
    yield f"$WORD of service '{name}'", "service"


CHANGES = [source, variables, steps, limits, date, release, needed, refs, image, toolchain, layout]
CHANGES += [downloads, services]


def test_each_kind_with_values_has_a_change_here():
    kinds = [type(kind) for kind in INPUT_KINDS if type(kind).values is not InputKind.values]
    kinds.remove(ImportedKind)  # no matrix has one; tests/imported tries a change to it
    assert {kind.__name__ for kind in kinds} == {f"{c.__name__.title()}Kind" for c in CHANGES}


def what_provenance_says(project, run):
    record = read_record(project.run_folder(run) / "record.json")
    statement = provenance.statement(Artifact(name="a", sha256="0" * 64, size=0), record, "a.zip")
    definition = statement["predicate"]["buildDefinition"]
    return to_json([definition["externalParameters"], definition["resolvedDependencies"]])


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize(
    "change", [pytest.param(c, marks=[pytest.mark.docker] * (c is image)) for c in CHANGES]
)
def test_a_change_of_one_input_is_run_again_named_found_and_attested(
    project, request, change, seed
):
    case = Case(project, random.Random(f"{change.__name__} {seed}"), request.getfixturevalue)
    # Git ignores the jobs and the lock, so that a change to them is no change of the source.
    project.git("init", "--quiet", "--initial-branch=main")
    project.write({".git/info/exclude": "ci/jobs.yaml\nci/tools.lock\n"})
    stages = change(case)
    next(stages)
    project.commit()
    good, again = (matrix(project, *case.arguments)["runs"][-1] for _ in range(2))
    assert what_provenance_says(project, good) == what_provenance_says(project, again)
    # Nothing but another run shows whether a download has changed.
    assert len(ran(matrix(project, "--resume", *case.arguments))) == (change is downloads)

    name, kind = next(stages)
    document = matrix(project, "--resume", *case.arguments, code=1)
    bad = document["runs"][-1]
    assert (len(ran(document)), bad["job"], bad["status"]) == (1, "j", "failed")
    differences = project.tfci("diff", "--json", good["id"], bad["id"]).json["differences"]
    assert any(name in text for d in differences for text in (d["name"], *d["details"]))
    assert [each for each, _ in causes(why(project, good["id"], bad["id"], "--repeat=1"))] == [kind]
    assert what_provenance_says(project, good) != what_provenance_says(project, bad)
