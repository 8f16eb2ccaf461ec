"""Test results agree with the real runner that wrote the report."""

import pytest
from support.checkouts import statuses
from support.clones import push_to_new_remote
from support.programs import install, need_program
from support.runners import (
    CARGO_TOML,
    GO_MOD,
    NEXTEST,
    PYTEST,
    install_jest,
    maven_repository,
    rust_programs,
)
from support.searches import causes, why

pytestmark = pytest.mark.runners

_JUNIT_TESTS = """
    import org.junit.*;
    public class ATest {
      @Test public void flaky() throws Exception {
        Assert.assertFalse("the first time", new java.io.File("once").createNewFile());
      }
      @Test public void bad() { Assert.assertEquals(6, 5); }
      @Test public void fine() {}
      @Ignore("no GPU") @Test public void off() {}
    }
"""
_PYTEST = f'{PYTEST} --junitxml="$TFCI_OUTPUT_DIR/r.xml"'


def run(project, command, report, *options, code=1):
    return project.jobs(j={"steps": [command], "reports": [report]}).run("j", *options, code=code)


def message(record, label):
    (test,) = (each for each in record["tests"] if each["label"] == label)
    return "\n".join(test["log"]["excerpt"]["lines"])


def test_pytest(project):
    tests = """
        import pytest, time
        @pytest.fixture
        def leaky():
            yield
            raise OSError("left open")
        def test_both(leaky): assert 5 == 6
        def test_teardown(leaky): pass
        @pytest.mark.xfail
        def test_known(): assert False
        def test_fine(): pass
        def test_hangs():
            open("hanging", "w").close()
            time.sleep(600)
    """
    # The limit comes with the signal that tfci sends, but not before the test has begun.
    stop = "(until [[ -e hanging ]]; do sleep 0.1; done; kill -INT $$) &"
    record = run(project.write({"test_a.py": tests}), f"{stop} exec {_PYTEST}", "r.xml")
    assert statuses(record) == {
        "(a test that did not finish)": "failed",
        "test_a::test_both": "failed",
        "test_a::test_fine": "passed",
        "test_a::test_known": "skipped",
        "test_a::test_teardown": "failed",
    }
    assert all(each in message(record, "test_a::test_both") for each in ("5 == 6", "left open"))
    late = run(project, f"{_PYTEST} -k hangs", "r.xml", "--timeout=8s")
    assert statuses(late) == {"(a test that did not finish)": "timeout"}


def test_ctest(project):
    need_program("ctest")
    lists = """
        cmake_minimum_required(VERSION 3.20)
        project(p NONE)
        enable_testing()
        add_test(NAME fine COMMAND true)
        add_test(NAME gone COMMAND no-such-program)
        add_test(NAME "sum(1+2)" COMMAND sh -c "echo got 5; exit 1")
        add_test(NAME after COMMAND true)
        add_test(NAME skips COMMAND sh -c "exit 77")
        add_test(NAME off COMMAND true)
        set_tests_properties("sum(1+2)" PROPERTIES FIXTURES_SETUP f)
        set_tests_properties(after PROPERTIES FIXTURES_REQUIRED f)
        set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)
        set_tests_properties(off PROPERTIES DISABLED 1)
    """
    push_to_new_remote(project.write({"CMakeLists.txt": lists}))
    command = 'cmake -B ~/b . && ctest --test-dir ~/b --output-junit "$TFCI_OUTPUT_DIR/r.xml"'
    record = run(project, command + ' -R "${TFCI_FAILED_PATTERN:-.}"', "r.xml")
    failed = dict.fromkeys(("gone", "sum(1+2)", "after"), "failed")
    assert statuses(record) == failed | {"fine": "passed", "skips": "skipped", "off": "skipped"}
    assert "3 tests failed out of 5" in project.log()
    assert statuses(project.repro("last", "--failed")) == failed


def test_surefire(project, tmp_path):
    pom = """<project><modelVersion>4.0.0</modelVersion>
        <groupId>g</groupId><artifactId>a</artifactId><version>1</version>
        <dependencies><dependency>
          <groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>
        </dependency></dependencies></project>"""
    project.write({"pom.xml": pom, "src/test/java/ATest.java": _JUNIT_TESTS})
    plugin = "org.apache.maven.plugins:maven"
    command = f"mvn --offline -B -q -Dmaven.repo.local={maven_repository(tmp_path / 'maven')}"
    command += " -Dmaven.compiler.source=8 -Dmaven.compiler.target=8"
    command += " -Dsurefire.rerunFailingTestsCount=1"
    command += f" {plugin}-compiler-plugin:3.10.1:testCompile {plugin}-surefire-plugin:2.22.3:test"
    record = run(project, command, "target/surefire-reports/*.xml")
    assert statuses(record) == {
        "ATest::bad": "failed",
        "ATest::fine": "passed",
        "ATest::flaky": "flaky",
        "ATest::off": "skipped",
    }
    assert "ATest.flaky(ATest.java:5)" in message(record, "ATest::flaky")
    assert "expected:<6> but was:<5>" in message(record, "ATest::bad")


def test_gradle(project):
    need_program("gradle")
    jars = "'/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar'"
    build = f"apply plugin: 'java'\ndependencies {{ testImplementation files({jars}) }}\n"
    project.write({"build.gradle": build, "src/test/java/ATest.java": _JUNIT_TESTS})
    record = run(project, "gradle --offline --no-daemon -g ~/g test", "build/test-results/*/*.xml")
    assert statuses(record) == {
        "ATest::bad": "failed",
        "ATest::fine": "passed",
        "ATest::flaky": "failed",
        "ATest::off": "skipped",
    }
    assert "expected:<6> but was:<5>" in message(record, "ATest::bad")


def test_gotestsum(project):
    need_program("gotestsum")
    tests = """
        package m
        import ("os"; "testing")
        func TestFlaky(t *testing.T) {
          if os.Mkdir("once", 0o755) == nil { t.Fatal("got 5, want 4") }
        }
        func TestFine(t *testing.T) {}
        func TestOff(t *testing.T) { t.Skip("no GPU") }
    """
    project.write({"go.mod": GO_MOD, "a_test.go": tests})
    command = "gotestsum --junitfile $TFCI_OUTPUT_DIR/r.xml --rerun-fails --packages ./..."
    record = run(project, command, "r.xml", code=0)
    assert statuses(record) == {
        "example.com/m::TestFine": "passed",
        "example.com/m::TestFlaky": "flaky",
        "example.com/m::TestOff": "skipped",
    }
    assert "got 5, want 4" in message(record, "example.com/m::TestFlaky")


def test_nextest(project, tmp_path):
    programs = install(NEXTEST, tmp_path / "nextest")
    project.env["PATH"] = f"{programs}:{rust_programs()}:{project.env['PATH']}"
    tests = """
        #[test] fn bad() { assert_eq!(2 + 3, 4); }
        #[test] fn fine() {}
        #[test] fn flaky() { assert!(std::env::var("NEXTEST_ATTEMPT").unwrap() != "1", "first"); }
        #[test] fn hangs() { std::thread::sleep(std::time::Duration::from_secs(600)); }
    """
    settings = """
        [profile.default]
        retries = 1
        fail-fast = false
        junit = { path = "r.xml" }
        [[profile.default.overrides]]
        filter = "test(hangs)"
        slow-timeout = { period = "200ms", terminate-after = 1 }
    """
    project.write({"Cargo.toml": CARGO_TOML, "src/lib.rs": tests, ".config/nextest.toml": settings})
    record = run(project, "cargo nextest run --offline", "target/nextest/default/r.xml")
    assert statuses(record) == {
        "p::bad": "failed",
        "p::fine": "passed",
        "p::flaky": "flaky",
        "p::hangs": "timeout",
    }
    assert "left: 5" in message(record, "p::bad")


def test_jest(project, tmp_path):
    programs = install_jest(tmp_path / "jest")
    slow_pass = "() => new Promise(done => setTimeout(done, 20))"
    first = f"""
        test('sum', () => {{ expect(5).toBe(4) }});
        test('sum', {slow_pass});
        test.todo('later');
        test.skip('off', () => {{}});
    """
    project.write({"package.json": "{}", "a.test.js": first})
    command = f"{programs}/jest --cacheDirectory ~/c --reporters={programs.parent}/jest-junit"
    record = run(project, command, "junit.xml")
    assert statuses(record) == {
        " sum": "failed",
        " sum (#2)": "passed",
        " later": "skipped",
        " off": "skipped",
    }
    assert "Received: 5" in message(record, " sum")


def test_failed_and_the_trials_of_why_run_only_pytests_failed_tests(project):
    tests = """
        import os, pytest
        def test_fine(): pass
        class TestSum:
            @pytest.mark.parametrize("text", ["a b::c.d[0]", "fine"])
            def test_it(self, text): assert text == "fine" or not os.environ.get("TFCI_STRICT")
    """
    only = 'mapfile -t failed < <(printf %s "${TFCI_FAILED_NODE_IDS-}")'
    steps = ["[[ -z ${TFCI_FAILED_TESTS-} ]]", f'{only}; {_PYTEST} "${{failed[@]}}"']
    project.write({"deep/er/test_a.py": tests}).jobs(j={"steps": steps, "reports": ["r.xml"]})
    good = push_to_new_remote(project).run("j")["id"]
    bad = project.tfci("run", "j", TFCI_STRICT="1")
    label = "deep.er.test_a.TestSum::test_it[a b::c.d[0]]"
    for source in ("last", bad.word):
        replay = project.repro(source, "--failed")
        assert (replay["verdict"], statuses(replay)) == ("same", {label: "failed"})
    report = why(project, good, bad.word)
    assert causes(report) == [("variable", "TFCI_STRICT")]
    assert list(statuses(project.tfci("show", report["passing_run"], "--json").json)) == [label]


def test_the_events_of_go_test(project):
    need_program("go")
    head = 'package p\nimport "testing"\n'
    tests = 'func TestFine(t *testing.T) {}\nfunc TestSkip(t *testing.T) { t.Skip("no GPU") }\n'
    tests += (
        'func TestSum(t *testing.T) { t.Run("odd", func(t *testing.T) { t.Error("got 5") }) }\n'
    )
    files = {"go.mod": GO_MOD, "a/a_test.go": head + tests, "none/a.go": "package p\n"}
    files["b/b_test.go"] = f'{head}import "os"\nfunc TestExit(t *testing.T) {{ os.Exit(3) }}\n'
    files["c/c_test.go"] = (
        f'{head}func init() {{ panic("early") }}\nfunc TestC(t *testing.T) {{}}\n'
    )
    job = {"steps": ["go test -json ./... >$TFCI_OUTPUT_DIR/r.json"], "reports": ["r.json"]}
    record = project.write(files).jobs(j=job).run("j", code=1)
    found = {each["label"].removeprefix("example.com/m/"): each for each in record["tests"]}
    assert {label: each["status"] for label, each in found.items()} == {
        "a::TestFine": "passed",
        "a::TestSkip": "skipped",
        **dict.fromkeys(["a::TestSum", "a::TestSum/odd", "b::TestExit", "c"], "failed"),
    }
    assert "no GPU" in found["a::TestSkip"]["reason"]
    assert "got 5" in found["a::TestSum/odd"]["log"]["tail"]
    assert "panic: early" in found["c"]["log"]["tail"]
