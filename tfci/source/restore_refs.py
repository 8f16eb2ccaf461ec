"""Making git answer in a private clone as it did in the run's checkout."""

from msgspec.structs import replace

from tfci.model.git_state import BRANCHES, SYMBOLIC, Ref, Refs
from tfci.model.plan import Source
from tfci.source.fetch import Fetcher
from tfci.source.find_refs import RefFinder
from tfci.source.git import Repository
from tfci.source.refs import LIST_REFS, describe_refs, parse_refs
from tfci.source.write_refs import add_settings, cuts_for, write_refs, write_shallow


def restore_refs(
    clone: Repository,
    mirror: Repository,
    fetcher: Fetcher,
    source: Source,
    head: str | None,
) -> list[str]:
    """Returns what cannot be matched."""
    refs, finder = source.refs, RefFinder(mirror, fetcher, head)
    if refs and head and head != source.commit:  # it stands in for a merge that is gone
        moved = (Ref(each.name, head) if each.id == source.commit else each for each in refs.listed)
        refs = replace(refs, listed=tuple(moved))
    ids = finder.find(refs)
    branch = BRANCHES + (source.branch or "main")
    if source.branch:
        # Git cannot have both a/b and a.
        ids = {
            n: it
            for n, it in ids.items()
            if not _is_within(n, branch) and not _is_within(branch, n)
        }
    if source.branch and head:
        ids[branch] = head
    write_refs(clone, ids, ())
    is_detached = head and not source.branch
    (clone.git_dir / "HEAD").write_text(
        f"{head if is_detached else SYMBOLIC + branch}\n", "utf-8", "surrogateescape"
    )
    add_settings(clone, _settings(source))

    def has_enough_history() -> bool:
        """It also ends the clone's history where it should, or else where the mirror's ends."""
        cuts = cuts_for(refs, head, mirror) if refs else set()
        write_shallow(clone, cuts | (unwanted := mirror.shallow() - cuts))
        if unwanted:
            unwanted &= {*clone.git("rev-list", "--all", "--max-parents=0").split()}
            write_shallow(clone, cuts | unwanted)
        return not (unwanted and refs)

    if not has_enough_history():
        tips = sorted({it for it in (head, *ids.values()) if it and not it.startswith(SYMBOLIC)})
        fetcher.deepen(tips, has_enough_history)
        if not has_enough_history():
            finder.lacks.append("the run had a deeper git history than tfci can fetch")
    return finder.lacks


def _is_within(name: str, other: str) -> bool:
    return f"{name}/".startswith(f"{other}/")


def _settings(source: Source) -> list[tuple[str, str]]:
    origin = [("remote.origin.url", source.remote)] if source.remote else []
    # The mirror's objects would otherwise count for the length of an abbreviation.
    return [("core.abbrev", "7"), *(source.refs.settings if source.refs else origin)]


def refs_of(clone: Repository, source: Source) -> Refs:
    """Those that the steps will get, which the replay's own record is to have."""
    settings = _settings(source)
    return describe_refs(clone, source, parse_refs(clone.git(*LIST_REFS)), settings)
