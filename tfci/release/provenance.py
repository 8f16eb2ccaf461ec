"""An in-toto statement with SLSA v1 provenance for one file. docs/releases.md has its fields."""

import re
from collections.abc import Iterator
from datetime import timedelta

from tfci.model.record import Artifact, Record, parse_time
from tfci.model.repro_line import repro_line

SUFFIX = ".intoto.json"


def statement(artifact: Artifact, record: Record, bundle: str) -> dict[str, object]:
    """`bundle` is the record's name within the release."""
    started = parse_time(record.started)
    finished = started + timedelta(seconds=record.seconds or 0)
    definition = {
        "buildType": "urn:tfci:build-type:run:v1",
        "externalParameters": {
            "job": record.job,
            "envs": record.envs,
            "root": record.root,
            "date": record.date,
            "release": record.release,
            "variables": record.variables,
            "passedEnv": record.passed_env,
        },
        "internalParameters": {"sandbox": record.sandbox.kind, "repro": repro_line(record)},
        "resolvedDependencies": list(_dependencies(record)),
    }
    details = {
        "builder": {"id": "urn:tfci:builder", "version": {"tfci": record.tfci_version}},
        "metadata": {
            "invocationId": record.id,
            "startedOn": f"{started:%Y-%m-%dT%H:%M:%SZ}",
            "finishedOn": f"{finished:%Y-%m-%dT%H:%M:%SZ}",
        },
        "byproducts": [{"name": "record", "uri": bundle}],
    }
    return {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [{"name": artifact.name, "digest": {"sha256": artifact.sha256}}],
        "predicateType": "https://slsa.dev/provenance/v1",
        "predicate": {"buildDefinition": definition, "runDetails": details},
    }


def _dependencies(record: Record) -> Iterator[dict[str, object]]:
    for source in record.source.with_submodules():
        ids = {"gitCommit": source.commit, "gitTree": source.tree}
        if digest := {kind: name for kind, name in ids.items() if name}:
            where = {"uri": f"git+{source.remote}"} if source.remote else {}
            yield {"name": "source", **where, "digest": digest}
    for identity in record.sandbox.identities()[-1:]:
        yield {"name": record.sandbox.image, "digest": {"sha256": re.sub(".*:", "", identity)}}
    for package in record.toolchain.packages if record.toolchain else ():
        yield {"name": package.file, "digest": {"sha256": package.sha256}}
    for each in record.inputs:
        yield {"name": each.path, "digest": {"sha256": each.sha256}}
