"""The workflow jobs that add a matrix's runs and their causes to the dashboard, and publish it."""

from pathlib import Path

from tfci.config.workflows import Workflows
from tfci.providers.commit_files import Yaml
from tfci.providers.github.steps import DOWNLOAD, UPLOAD, download_staged, is_trusted, setup
from tfci.providers.matrix_workflow import dashboard_command, why_command

UPLOAD_PAGES = "actions/upload-pages-artifact@v5"
_SITE = "${{ runner.temp }}/site"
# Without `tfci` in its name, so that `tfci repro` does not download it with a run's bundles.
_ARTIFACT = "runs-dashboard"
# A fork's pull request can upload an artifact of any name, so only the branch's own count.
_FIND_EARLIER_SITE = f"""\
run=$(gh api "repos/$GITHUB_REPOSITORY/actions/artifacts?name={_ARTIFACT}&per_page=100" --jq '
  [.artifacts[] | select(.expired | not) | select(.workflow_run |
    .head_repository_id == .repository_id and .head_branch == env.GITHUB_REF_NAME)]
  | max_by(.created_at).workflow_run.id // empty')
echo "run=$run" >>"$GITHUB_OUTPUT"
"""


def why_job(settings: Workflows) -> Yaml:
    """It runs the project's code, and so is apart from the job that may deploy."""
    reports = {"name": "tfci-why.${{ github.run_attempt }}", "path": "${{ runner.temp }}/reports"}
    return {
        "needs": ["dashboard"],
        "if": "${{ !cancelled() && needs.dashboard.result == 'success' }}",
        "runs-on": settings.runs_on,
        "continue-on-error": True,
        "steps": [
            *setup(settings),
            {"uses": DOWNLOAD, "with": {"name": _ARTIFACT, "path": _SITE}},
            {"run": why_command(settings, '"$RUNNER_TEMP/site"', '"$RUNNER_TEMP/reports"')},
            {"uses": UPLOAD, "with": reports | {"if-no-files-found": "ignore"}},
        ],
    }


def dashboard_job(settings: Workflows, needs: list[str]) -> Yaml:
    token, earlier = "${{ github.token }}", "${{ steps.earlier.outputs.run }}"
    command = dashboard_command(settings, '"$RUNNER_TEMP/staging"', '"$RUNNER_TEMP/site"')
    build = f'mkdir -p "$RUNNER_TEMP/staging"\n{command}\n'
    site = {"name": _ARTIFACT, "path": _SITE}
    job: Yaml = {
        "needs": needs,
        # A red night, or one that hung, is the one that people come to see.
        "if": f"${{{{ always() && {is_trusted(settings, tags=False)} }}}}",
        "runs-on": settings.runs_on,
        "concurrency": _ARTIFACT,
        "permissions": {"contents": "read", "actions": "read"},
        "steps": [
            *setup(settings, builds=False),
            download_staged("tfci-*"),
            {"id": "earlier", "env": {"GH_TOKEN": token}, "run": _FIND_EARLIER_SITE},
            {
                "if": "steps.earlier.outputs.run",
                "uses": DOWNLOAD,
                "with": site | {"run-id": earlier, "github-token": token},
            },
            {"run": build},
            {"uses": UPLOAD, "with": site | {"overwrite": True, "retention-days": 30}},
        ],
    }
    if settings.pages:
        name = "pages-${{ github.job }}.${{ github.run_attempt }}"
        job["permissions"] |= dict.fromkeys(("contents", "pages", "id-token"), "write")
        job["environment"] = {"name": "github-pages", "url": "${{ steps.pages.outputs.page_url }}"}
        job["steps"] += [
            {"id": "site", "uses": UPLOAD_PAGES, "with": {"name": name, "path": _SITE}},
            {
                "id": "pages",
                "env": {"GH_TOKEN": token, "ARTIFACT": "${{ steps.site.outputs.artifact_id }}"},
                "run": Path(__file__).with_name("deploy_pages.bash").read_text(encoding="utf-8"),
            },
        ]
    return {key: job[key] for key in sorted(job, key=lambda key: key == "steps")}
