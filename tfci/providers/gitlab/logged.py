"""A GitLab job that never used tfci, and the Plan that replays it."""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from tfci.logs.step_failure import StepFailure
from tfci.model.imported import Imported, unknown_value
from tfci.model.phrases import first_few
from tfci.model.plan import Source
from tfci.providers.commit_files import CommitFiles, mapping, text
from tfci.providers.gitlab import log as runner_log
from tfci.providers.gitlab import scripts
from tfci.providers.gitlab import variables as names
from tfci.providers.gitlab.containers import containers_of, image_in, is_image
from tfci.providers.gitlab.log import AFTER_SCRIPT, SCRIPT, JobLog
from tfci.providers.gitlab.pipeline_file import FILE, Definition, definitions, flat
from tfci.providers.logged_job import (
    Ending,
    ImportedJob,
    can_pass,
    holds_only_downloads,
    is_folder,
    plan_of,
    shallow_source,
)
from tfci.util.errors import UsageError

_REF = r"\w[\w+@./-]*?"


class Told(Struct, frozen=True, kw_only=True):
    """What GitLab's API adds to a log."""

    name: str | None = None
    remote: str | None = None
    commit: str | None = None
    is_tag: bool | None = None
    variables: dict[str, str] = {}


class GitLabJob(Struct, frozen=True):
    log: JobLog
    told: Told = Told()

    @property
    def name(self) -> str:
        return self.told.name or "job"

    @property
    def has_failed(self) -> bool:
        return self.log.ending.startswith("ERROR")

    @property
    def source(self) -> Source:
        return self._source(self._checkout(None))

    def as_logged(self, lines: Iterator[bytes]) -> Iterator[bytes | None]:
        return runner_log.as_logged(lines)

    def _said(self, pattern: str) -> str:
        return found[1] if (found := re.search(pattern, self.log.of_the_runner)) else ""

    def _checkout(self, files: CommitFiles | None) -> names.Checkout:
        commit = self.told.commit or self._said(r"Checking out ([0-9a-f]{7,64}) as ")
        ref = self._said(rf"Checking out \w+ as (?:detached HEAD \(ref is )?({_REF})\)?\.\.\.")
        ref = "" if re.search(r"\.\.|//|/\.|\.lock(/|$)|[./]$", ref) else ref
        is_tag = self.told.is_tag
        if files and files.commit.startswith(commit):
            commit, tag = files.commit, f"refs/tags/{ref}"
            is_tag = (
                files.repository.commits_of([tag]).get(tag) == commit if is_tag is None else is_tag
            )
        folder = self._said(r"Git repository in (/\S+?)/\.git/")
        folder = folder if is_folder(folder) and folder.count("/") > 1 else "/builds/project"
        return names.Checkout(folder=folder, commit=commit, ref=ref, is_tag=bool(is_tag))

    def _source(self, checkout: names.Checkout) -> Source:
        ref = checkout.ref
        if ref and not ref.startswith("refs/"):
            ref = f"refs/{'tags' if checkout.is_tag else 'remotes/origin'}/{ref}"
        depth = int(self._said(r"git depth set to (\d{1,7})") or 0)
        source = Source(remote=self.told.remote, commit=checkout.commit or None)
        return shallow_source(source, depth, ref or None, lfs=True)

    def imported(self, files: CommitFiles | None, name: str | None) -> ImportedJob:
        image, logged = image_in(self.log.of_the_runner), self.log.commands.get(SCRIPT, [])
        if not logged:
            why = self.log.ending or "the log ends before that"
            raise UsageError(f"that job ran no script: {why}", "give another job's log.")
        checkout, name = self._checkout(files), name or self.told.name
        known = names.predefined(checkout, files) | {"CI_JOB_IMAGE": image} | self.told.variables
        known |= {"CI_JOB_STARTED_AT": self.log.started} if self.log.started else {}
        found = self._fitting(definitions(files), known) if files else []
        if name and found and all(each.name != name for each in found) and not self.told.name:
            fitting = first_few([repr(each.name) for each in found])
            raise UsageError(f"no job '{name}' fits that log", f"these do: {fitting}.")
        found = [each for each in found if name in (None, each.name)]
        if any(_essence(each) != _essence(found[0]) for each in found):
            raise UsageError(
                f"the log does not name its job, and {len(found)} in {FILE} fit it: "
                + first_few([repr(each.name) for each in found]),
                "add --job NAME, or give the job's URL.",
            )
        return self._imported(found[0] if found else self._as_logged(files, name), checkout, known)

    def _fitting(self, written: list[Definition], known: dict[str, str]) -> list[Definition]:
        """Those with the most of the log's commands. If some also have its image, only those."""
        logged, scores = self.log.commands[SCRIPT], []
        for each in written:
            commands = each.commands("before_script", SCRIPT)
            places = scripts.places(logged, commands)
            if places[:1] == [0] and (len(places) == len(logged) or not self.log.is_coloured):
                values = known | names.values_of(each.variables, known)
                has_image = is_image(known["CI_JOB_IMAGE"], each.keys.get("image"), values)
                is_complete = self.has_failed or len(places) == len(commands)
                after = self.log.commands.get(AFTER_SCRIPT, [])
                ends_alike = len(scripts.places(after, each.commands(AFTER_SCRIPT)))
                scores.append(((len(places), has_image, is_complete, ends_alike), each))
        best = max((score for score, _ in scores), default=None)
        return [each for score, each in scores if score == best]

    def _as_logged(self, files: CommitFiles | None, name: str | None) -> Definition:
        """For a job whose YAML is in another project, or has yet to be fetched."""
        commands = self.log.commands
        cut = [each for each in commands[SCRIPT] if not scripts.is_whole(each)]
        if cut and files:
            raise UsageError(
                f"no job in {FILE} fits the log, which has only the start of a command: {cut[0]}",
                "a job from another project's YAML needs commands of one line each.",
            )
        lacks = [f"the job's variables, since no job in {FILE} fits the log"] * bool(files)
        lacks += [f"what the log masks with {scripts.MASK}; that runs as it is logged"] * any(
            scripts.MASK in each for each in commands[SCRIPT]
        )
        after = commands.get(AFTER_SCRIPT, [])
        keys = {SCRIPT: commands[SCRIPT], AFTER_SCRIPT: after * all(map(scripts.is_whole, after))}
        return Definition(name or "job", keys, {}, tuple(lacks))

    def _imported(
        self, job: Definition, checkout: names.Checkout, known: dict[str, str]
    ) -> ImportedJob:
        log = self.log
        known = known | {
            "CI_JOB_NAME": job.name,
            "CI_JOB_STAGE": text(job.keys.get("stage")) or "test",
        }
        known |= names.values_of(job.variables, known | {"CI_COMMIT_SHA": checkout.commit})
        commands = job.commands("before_script", SCRIPT)
        steps = [scripts.step_of(SCRIPT, commands)]
        steps += [scripts.step_of(AFTER_SCRIPT, a) for a in [job.commands(AFTER_SCRIPT)] if a]
        containers = containers_of(log.of_the_runner, job.keys, known)
        code, given = "\n".join(step.run for step in steps), {**known, "CI_COMMIT_SHA": ""}
        unmatched = [*job.unmatched, *containers.unmatched, *self._from_elsewhere(job)]
        unmatched += (
            unknown_value(name, "which neither the log nor the commit has")
            for name in names.unknown_in(code, job.variables, given)
        )
        unmatched += (
            f"the variable {n}, which tfci does not pass on" for n in known if not can_pass(n)
        )
        imported = Imported(
            service="GitLab",
            workspace=checkout.folder,
            checkout=checkout.folder,
            folders=(checkout.folder.rpartition("/")[0],),
            roles={"CI_COMMIT_SHA": "commit"},
            as_root=True,
            aliases=tuple(containers.aliases),
            unmatched=tuple(dict.fromkeys(unmatched)),
        )
        plan = plan_of(
            job=job.name,
            imported=imported,
            source=self._source(checkout),
            started=log.started,
            container=containers.own,
            steps=steps,
            variables={name: value for name, value in known.items() if can_pass(name)},
            services=containers.services,
        )
        ending, doubt, failures = self._ending(commands)
        return ImportedJob(
            plan=plan,
            started=log.started,
            ending=ending,
            doubt=doubt,
            failures=failures,
            uncompared=(AFTER_SCRIPT,),
            packages=log.installed.packages,
            submodules="Updating/initializing submodules" in log.of_the_runner,
            architecture="aarch64" if self._said(r"(?m)^ +on \S*-(arm64)") else None,
        )

    def _from_elsewhere(self, job: Definition) -> Iterator[str]:
        said = self.log.of_the_runner
        for name in re.findall(r"Downloading artifacts for (.+) \(\d+\)\.\.\.", said):
            yield f"the artifacts of job '{name}'"
        paths = [
            text(p) for c in flat(job.keys.get("cache")) for p in flat(mapping(c).get("paths"))
        ]
        results = [each for each in paths if not holds_only_downloads(each)]
        if results and "Successfully extracted cache" in said:
            yield f"what the cache restored to {', '.join(results)}"
        if self.log.started is None:
            yield "the run's time, which the log lacks, so the packages are today's"
        if not self._checkout(None).commit:
            yield "the job's commit, which the log does not name"
        yield from (f"the job's `{key}`" for key in ("hooks", "release") if key in job.keys)

    def _ending(self, commands: list[str]) -> tuple[Ending | None, str, dict[str, StepFailure]]:
        log, logged = self.log, self.log.commands[SCRIPT]
        code = re.fullmatch(r"ERROR: Job failed: exit code (\d{1,3})", log.ending)
        if log.ending == "Job succeeded":
            return "passed", "", {}
        if not log.ending:
            return None, "the log ends before the job does", {}
        if log.script_passed or not (code and log.last_output):
            return None, f"the script did not fail, but the log says: {log.ending}", {}
        places = scripts.places(logged, commands)
        failure = replace(log.last_output, exit_code=int(code[1]), command=len(places))
        is_clear = places[-1:] == [len(logged) - 1]
        doubt = "the log has no colours, which tell a command from output; give the raw log"
        return "failed", "" if is_clear else doubt, {SCRIPT: failure}


def _essence(job: Definition) -> tuple[object, ...]:
    return (
        job.commands("before_script", SCRIPT, AFTER_SCRIPT),
        job.variables,
        job.keys.get("services"),
    )
