"""Two people with clones of one remote: a CI worker, and someone at a laptop."""

from support.project import Project, base_environment

TRUST = ("--allow", "host")
FAILS = "#!/bin/bash\necho 'error: the sum is wrong'\nexit 3\n"
PASSES = "#!/bin/bash\n"


def push_to_new_remote(project):
    project.commit("First")
    remote = project.root.with_name("remote.git")
    project.git("clone", "--quiet", "--bare", ".", str(remote))
    project.git("remote", "add", "origin", remote.as_uri())
    project.git("fetch", "--quiet", "origin")
    return project


def push(project, files, message="A change"):
    commit = project.write(files).commit(message)
    project.git("push", "--quiet", "origin", "HEAD")
    return commit


def another_user(project, folder, *clone_options):
    """A clone at another path, whose user has an empty HOME and the same engine."""
    (folder / "home").mkdir(parents=True)
    env = base_environment(folder / "home", folder / "cache")
    env["DOCKER_HOST"] = project.env["DOCKER_HOST"]
    remote = project.git("remote", "get-url", "origin")
    project.git("clone", "--quiet", *clone_options, remote, str(folder / "work"))
    return Project(folder / "work", env)


def contents(folder):
    """Of a checkout's top, that covers its files, index, branches and stash."""
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
