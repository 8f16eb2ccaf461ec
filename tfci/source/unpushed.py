"""Keeping the commits that no remote has, so that a record outlives a rebase."""

from collections.abc import Iterator
from pathlib import Path

from tfci.model.plan import Source
from tfci.source.git import Repository
from tfci.util import files

MAX_COMMITS_MB = 100


def keep_unpushed(repository: Repository, source: Source, packs: Path) -> Iterator[str]:
    """Writes `packs`/COMMIT.pack for the checkout and its submodules, and yields warnings.

    A pack leaves out what earlier packs in the folder already hold.
    """
    for submodule in source.submodules:
        if nested := Repository.containing(repository.top / submodule.path):
            yield from keep_unpushed(nested, submodule.source, packs)
    pack = packs / f"{source.commit}.pack"
    if source.commit is None or pack.exists():
        return
    revisions = "".join([f"{source.commit}\n", *(f"^{old.stem}\n" for old in packs.glob("*.pack"))])

    def list_objects(*options: str) -> str:
        # A pull request's merge is on the remote only for a while, so pull/* does not count.
        unpushed = ("--stdin", "--not", "--exclude=pull/*", "--remotes")
        lenient = ("--ignore-missing", "--missing=allow-promisor")
        return repository.git(
            "rev-list", "--objects", *lenient, *options, *unpushed, stdin=revisions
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
