"""A JSON Schema of ci/jobs.yaml, for editors."""

from tfci.config.keys import FILE, SECTIONS, TEMPLATE_KEY, Section, Shape
from tfci.config.project import JOBS_FILE


def jobs_schema() -> Shape:
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": f"tfci's {JOBS_FILE}",
        **_shape_of(FILE),
        "patternProperties": {TEMPLATE_KEY: {}},
        "definitions": {name: _shape_of(section) for name, section in SECTIONS.items()},
    }


def _shape_of(section: Section) -> Shape:
    keys = section.keys
    required = [name for name, key in keys.items() if key.required]
    return {
        "type": "object" if required else ["object", "null"],
        "properties": {name: {"description": k.meaning, **k.shape} for name, k in keys.items()},
        "additionalProperties": False,
        **({"required": required} if required else {}),
    }
