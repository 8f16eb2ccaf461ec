"""An in-toto statement with SLSA v1 provenance for one file. See docs/reference/releases.md."""

from datetime import timedelta

from tfci.model.record import Artifact, Record, parse_time
from tfci.registry import INPUT_KINDS
from tfci.run.identity import unrecorded
from tfci.run.recipes import repro_line

SUFFIX = ".intoto.json"


def statement(artifact: Artifact, record: Record, bundle: str) -> dict[str, object]:
    """`bundle` is the record's name within the release."""
    started = parse_time(record.started)
    finished = started + timedelta(seconds=record.seconds or 0)
    definition = {
        "buildType": "urn:tfci:build-type:run:v1",
        "externalParameters": {
            name: value for kind in INPUT_KINDS for name, value in kind.parameters(record).items()
        },
        "internalParameters": {
            "sandbox": record.sandbox.kind,
            "repro": repro_line(record),
            "unrecorded": [*unrecorded(record), *record.unrecorded_downloads],
        },
        "resolvedDependencies": [
            each for kind in INPUT_KINDS for each in kind.dependencies(record)
        ],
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
