"""YAML's merges, other services' spellings, and the JSON Schema."""

import jsonschema
import pytest
import yaml
from support.project import REPOSITORY

from tfci.config.keys import FILE, SECTIONS

MERGED = """
.defaults: &defaults
  description: shared
  env: &env {A: "1", B: "1"}
  steps: [{run: echo $A $B}]
x-other: &other {description: other, timeout: 1h}
jobs:
  j:
    env: {B: "2", <<: *env}
    <<: [*defaults, *other]
"""


@pytest.fixture
def schema(project):
    document = project.tfci("schema").json
    jsonschema.Draft7Validator.check_schema(document)
    return jsonschema.Draft7Validator(document)


def test_own_keys_win_over_merged_ones_and_earlier_merges_over_later(project):
    record = project.write({"ci/jobs.yaml": MERGED}).run("j")
    assert (project.log(), record["timeout"]) == ("1 2\n", 3600)
    assert project.tfci("list", "--json").json["jobs"][0]["description"] == "shared"


def test_a_long_chain_of_merges_is_read(project):
    links = "".join(f".{n + 1}: &{n + 1} {{<<: *{n}}}\n" for n in range(700))
    text = f".0: &0 {{steps: [{{run: echo}}]}}\n{links}jobs: {{j: {{<<: *700}}}}\n"
    assert project.write({"ci/jobs.yaml": text}).tfci("list").code == 0


@pytest.mark.parametrize(
    ("job", "hint"),
    [
        ("script: [make]", "under `steps`"),
        ("variables: {A: b}", "tfci calls that `env`"),
        ("timeout-minutes: 5", "`timeout`"),
        ("runs-on: ubuntu", "`runners`"),
        ("steps: [{run: a, working-directory: b}]", "`working_directory`"),
        ("steps: [{run: a, continue-on-error: true}]", "`continue_on_error`"),
        ("steps: [{run: a, if: always()}]", "`when: always`"),
        ("steps: [{uses: actions/checkout}]", "`tools`"),
        ("steps: [{run: a}, {run: b, when: on_failure}]", "tfci calls that `failure`"),
        ("steps: [{run: a, retries: -1}]", "from 0 to 10"),
        ("steps: [{run: a}], services: [postgres]", "db: {image: postgres}"),
        ("steps: [{run: a}], services: {db: {image: a, ports: [1]}}", "on localhost"),
        ("steps: [{run: a}], env: [A=1]", "`key: value`"),
        ("steps: [{run: a}], timeout: 60", "with its unit"),
    ],
)
def test_tfci_and_the_schema_refuse_alike(project, schema, job, hint):
    text = f"jobs: {{j: {{{job}}}}}"
    assert project.write({"ci/jobs.yaml": text}).tfci("list").refused(2, "ci/jobs.yaml:1", hint)
    assert not schema.is_valid(yaml.safe_load(text))


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("<<: text", "'<<' must be a mapping"),
        ("<<: {stepz: []}", "did you mean 'steps'"),
        ("env: {A-B: c}", "not a variable's name"),
        ("env: {TFCI: py311}", "under `envs`"),
        ("env: {PATH: 'bin:$PATH'}", "TFCI_ENV_FILE"),
        ("working_directory: ../other", "within the project"),
        ("services: {db: {ready: 'true'}}", "no 'image' and no 'run'"),
        ("services: {../db: {run: a}}", "not a service's name"),
        ("paths: ['*.{c,h}']", "without braces"),
        ("paths: ['[z-a]']", "bad character range"),
        ("paths: ['!docs']", "matches no file"),
        ("paths: []", "matches no file"),
    ],
)
def test_mistakes_are_refused(project, keys, cause):
    project.write({"ci/jobs.yaml": f"jobs: {{j: {{steps: [{{run: a}}], {keys}}}}}"})
    assert project.tfci("list").refused(2, "ci/jobs.yaml:1", cause)


def test_each_other_spelling_leads_to_a_key_or_a_sentence():
    for section in (FILE, *SECTIONS.values()):
        assert section.other_spellings.keys().isdisjoint(section.keys)
        assert all(" " in each or each in section.keys for each in section.other_spellings.values())


def test_the_published_schema_is_current_and_takes_our_files(project, schema, assert_matches_file):
    assert_matches_file(REPOSITORY / "docs/jobs.schema.json", project.tfci("schema").out)
    files = [REPOSITORY / "ci/jobs.yaml", *REPOSITORY.glob("examples/*/ci/jobs.yaml")]
    for text in (MERGED, *(path.read_text() for path in files)):
        schema.validate(yaml.safe_load(text))


def test_a_document_or_a_backup_is_not_offered_as_an_env(project):
    project.write({f"ci/envs/{name}": "" for name in ("README.md", "own", "own~", "own.orig")})
    envs = project.tfci("list", "--json").json["envs"]
    assert [each["name"] for each in envs if each["file"].startswith("ci/")] == ["own"]


@pytest.mark.parametrize(
    ("code", "warned"),
    [
        ("echo $A\nB=${B:-0}", "AB"),
        ("if [[ -z $B ]]; then\n  B=0\nfi", "B"),
        (': "${B:=0}"\nexport A="$A:more"', "AB"),
        ("B=$BASE\necho $B", ""),
    ],
)
def test_a_variable_with_a_default_is_said_to_be_dropped_too(project, code, warned):
    record = project.write({"script.sh": code}).run("script.sh", A="1", B="1")
    assert sorted(each.split("$")[1][0] for each in record["warnings"]) == [*warned]
