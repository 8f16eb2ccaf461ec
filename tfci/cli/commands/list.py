"""tfci list"""

from tfci.cli.console import Console, Span
from tfci.cli.options import BaseOptions
from tfci.model.phrases import naturally
from tfci.session import Session


class Options(BaseOptions):
    pass


def execute(options: Options, session: Session, console: Console) -> int:
    project, defined = session.checkout.project, session.checkout.jobs
    envs = [
        {"name": name, "file": project.display(env.path), "description": env.description()}
        for name, env in sorted(project.envs().items(), key=lambda item: naturally(item[0]))
    ]
    jobs = [
        {"name": name, "description": job.description, "steps": [step.name for step in job.steps]}
        for name, job in defined.jobs.items()
    ]
    matrices = [
        {"name": name, "jobs": matrix.jobs, "selections": [*matrix.selections()]}
        for name, matrix in defined.matrices.items()
    ]
    scripts = [{"name": name, "file": file} for name, file in project.upstream_scripts().items()]
    if console.json_mode:
        listed = {"envs": envs, "jobs": jobs, "scripts": scripts, "matrices": matrices}
        console.json({"default": defined.default, **listed})
        return 0

    sections: dict[str, list[tuple[Span, ...]]] = {
        "Envs": [((env["name"], "cyan"), (env["file"], "dim"), env["description"]) for env in envs],
        "Jobs": [
            ((name, "cyan"), job.description or ", ".join(step.name for step in job.steps))
            for name, job in defined.jobs.items()
        ],
        "Scripts": [((each["name"], "cyan"), (each["file"], "dim")) for each in scripts],
        "Matrices": [
            ((name, "cyan"), f"{len(each.cells())} cell(s) of {', '.join(each.jobs)}")
            for name, each in defined.matrices.items()
        ],
    }
    for title, rows in sections.items():
        if rows:
            console.out.line((title, "bold"))
            console.out.table(rows, indent="  ")
    if defined.default:
        console.out.line(("Default", "bold"), f"\n  TFCI={defined.default}")
    return 0
