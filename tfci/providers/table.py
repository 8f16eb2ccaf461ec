"""The CI services, by the name that `tfci workflow` takes."""

from tfci.providers.base import Provider
from tfci.providers.github.provider import GitHub
from tfci.providers.gitlab.provider import GitLab

PROVIDERS: dict[str, Provider] = {"github": GitHub(), "gitlab": GitLab()}
