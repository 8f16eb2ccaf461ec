"""`$NAME` and `${NAME}` in a job's tools and images, which no bash ever sees."""

import re
from collections.abc import Iterable, Mapping

from tfci.config.project import JOBS_FILE
from tfci.model.configured import VARIABLE_NAME
from tfci.util.errors import UsageError

VARIABLE = re.compile(rf"\$({VARIABLE_NAME})|\$\{{({VARIABLE_NAME})\}}")


def named_in(texts: Iterable[str]) -> set[str]:
    return {"".join(groups) for text in texts for groups in VARIABLE.findall(text)}


def substituted(text: str, variables: Mapping[str, str]) -> str:
    def value(match: re.Match[str]) -> str:
        if not (found := variables.get(name := match[1] or match[2])):
            raise UsageError(
                f"{JOBS_FILE}: '{text}' needs {name}, which is not set",
                "set it under the job's `env`, under a matrix's `values`, or in an env.",
            )
        return found

    return VARIABLE.sub(value, text)
