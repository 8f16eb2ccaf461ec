"""What tfci forbids Bazel, above all in a replay, as an invocation policy.

A policy applies after all rc files, configs and arguments, can clear options that only ever
accumulate, and passes over options that a Bazel version or command does not have.
"""

import json
from pathlib import Path

from tfci.model.plan import Replay

_CLEARED = (
    *("remote_executor", "experimental_remote_downloader", "remote_downloader"),
    *("bes_backend", "bes_results_url"),
    # Without the credentials behind them, these two fail the build.
    *("google_default_credentials", "google_credentials"),
)
# A build that was tuned for an executor has no local way to run, or 800 jobs at once.
_CLEARED_IF_REMOTE = (
    *("spawn_strategy", "strategy", "strategy_regexp", "genrule_strategy"),
    *("internal_spawn_scheduler", "jobs"),
)
# A stranger's options name helpers and certificates that are not here.
_CLEARED_IF_FOREIGN = ("credential_helper", "tls_client_certificate", "tls_client_key")
_FIXED = {
    "remote_upload_local_results": "false",
    "remote_retries": "0",  # a cache that is out of reach must not slow every action
    "cache_test_results": "no",
    "repo_contents_cache": "",
    # Or else Bazel uploads each file that an event names, to get its address in the cache.
    **{f"build_event_{form}_file_path_conversion": "false" for form in ("json", "text", "binary")},
}
# Bazel 9 would share what repository rules write among all checkouts, toolchains and images. An rc
# file cannot turn that off, since older releases refuse the option.
POLICY_OF_A_RUN = (
    '--invocation_policy=flag_policies{flag_name:"repo_contents_cache" '
    'set_value{flag_value:"" behavior:ALLOW_OVERRIDES}}'
)


def policy_option(replay: Replay, disk_cache: Path) -> str:
    rules = dict.fromkeys(_CLEARED, "use_default{}")
    rules["spawn_strategy"] = 'disallow_values{disallowed_values:"remote" use_default{}}'
    if replay.foreign:
        rules |= dict.fromkeys(_CLEARED_IF_FOREIGN, "use_default{}")
    if replay.was_remote:
        rules |= dict.fromkeys(_CLEARED_IF_REMOTE, "use_default{}")
    if replay.cold:
        rules["remote_cache"] = "use_default{}"
    for name, value in {**_FIXED, "disk_cache": "" if replay.cold else str(disk_cache)}.items():
        quoted = json.dumps(value, ensure_ascii=False)
        rules[name] = f"set_value{{flag_value:{quoted} behavior:FINAL_VALUE_IGNORE_OVERRIDES}}"
    policies = (f'flag_policies{{flag_name:"{name}" {rule}}}' for name, rule in rules.items())
    return f"--invocation_policy={' '.join(policies)}"
