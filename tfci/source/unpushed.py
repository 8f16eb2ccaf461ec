"""Keeping the commits that no remote has, so that a record outlives a rebase."""

from collections.abc import Iterator
from pathlib import Path

from tfci.model.plan import Source
from tfci.source.git import Repository
from tfci.util import files

MAX_COMMITS_MB = 100
MAX_TAGGED_MB = 1  # of the unpushed commits that only tags lead to
_MOST_BASES = 500
# A pull request's merge is on the remote only for a while, so pull/* does not count.
_UNPUSHED = ("--not", "--exclude=pull/*", "--remotes")


def keep_unpushed(repository: Repository, source: Source, packs: Path) -> Iterator[str]:
    """Writes `packs`/COMMIT.pack for the checkout and its submodules, and yields warnings.

    A pack leaves out what the packs of its ancestors and of recent commits hold.
    """
    for submodule in source.submodules:
        if nested := Repository.containing(repository.top / submodule.path):
            yield from keep_unpushed(nested, submodule.source, packs)
    pack = packs / f"{source.commit}.pack"
    if source.commit is None or pack.exists():
        return
    nearest = repository.git("rev-list", f"--max-count={_MOST_BASES}", source.commit, *_UNPUSHED)
    if not nearest:
        return
    # The reflog has what was amended or rebased. Listing the folder would cost more with each run.
    recent = repository.git("rev-list", "-g", f"--max-count={_MOST_BASES}", "HEAD", check=False)
    bases = (each for each in (nearest + recent).split() if (packs / f"{each}.pack").exists())
    revisions = "".join([f"{source.commit}\n", *(f"^{each}\n" for each in bases)])

    def list_objects(*options: str) -> str:
        lenient = ("--ignore-missing", "--missing=allow-promisor")
        return repository.git(
            "rev-list", "--objects", *lenient, *options, "--stdin", *_UNPUSHED, stdin=revisions
        )

    size = int(list_objects("--disk-usage"))
    if size > MAX_COMMITS_MB << 20:
        yield (
            f"the commits in {repository.top.name} that no remote has are over "
            f"{MAX_COMMITS_MB} MB, so the record only names the last. Push them."
        )
    elif size:
        packs.mkdir(parents=True, exist_ok=True)
        with files.replacing(pack) as draft:
            draft.write_bytes(repository.pack(list_objects()))


def keep_tags(repository: Repository, source: Source, packs: Path) -> None:
    """Writes the pack of each repository's tags, and that of its layout if it is not there yet."""
    for path, each in source.by_path().items():
        for part in (each.refs, each.layout):
            if not part or not part.objects or (packs / part.pack).exists():
                continue
            if not (own := repository.nested_at(path) if path else repository):
                continue
            asked = "".join(f"{name}\n" for name in part.objects)
            lenient = ("--objects", "--ignore-missing", "--missing=allow-any", "--stdin")
            if (
                part is each.refs
                and int(own.git("rev-list", "--disk-usage", *lenient, *_UNPUSHED, stdin=asked))
                > MAX_TAGGED_MB << 20
            ):
                objects = "".join(f"{r.id}\n" for r in part.listed if r.commit)
            else:
                objects = own.git("rev-list", *lenient, *_UNPUSHED, stdin=asked)
            packs.mkdir(parents=True, exist_ok=True)
            with files.replacing(packs / part.pack) as draft:
                draft.write_bytes(own.pack(objects))


def unpushed_objects(repository: Repository, commit: str | None) -> set[str]:
    options = ("--objects", "--no-object-names", "--missing=allow-promisor")
    return {*repository.git("rev-list", *options, commit, *_UNPUSHED).split()} if commit else set()


def has_commits(repository: Repository | None, source: Source) -> bool:
    """Whether a checkout can stand in for the store's packs of commits, of which there are many."""
    if repository is None or (source.commit and not repository.has(source.commit)):
        return False
    folders = ((repository.top / each.path, each.source) for each in source.submodules)
    return all(
        top.is_dir() and has_commits(Repository.containing(top), sub) for top, sub in folders
    )


def unpushed_packs(
    repository: Repository | None, source: Source, scratch: Path
) -> list[Path] | None:
    """Made anew from a checkout, and so whole by themselves. None if it cannot give them."""
    if repository is None or not has_commits(repository, source):
        return None
    warnings = list(keep_unpushed(repository, source, scratch / "commits"))
    return None if warnings else sorted(scratch.glob("commits/*.pack"))
