"""A project's configuration: env files, settings and ci/jobs.yaml."""
