# Pages takes only a commit's id as a site's version, and may not serve a second site for one.
# So each deploy gets a commit of its own, on a branch that holds nothing else.
set -euo pipefail
api=repos/$GITHUB_REPOSITORY
about="The dashboard of run $GITHUB_RUN_ID, artifact $ARTIFACT"
printf '{"tree": [{"path": "README", "mode": "100644", "type": "blob", "content": "%s"}]}' \
  "$about" >"$RUNNER_TEMP/tree.json"
tree=$(gh api "$api/git/trees" --input "$RUNNER_TEMP/tree.json" --jq .sha)
commit=$(gh api "$api/git/commits" -f message="$about" -f tree="$tree" --jq .sha)
gh api --silent -X PATCH "$api/git/refs/heads/tfci-pages" -f sha="$commit" -F force=true ||
  gh api --silent "$api/git/refs" -f ref=refs/heads/tfci-pages -f sha="$commit"
token=$(gh api "$ACTIONS_ID_TOKEN_REQUEST_URL" --jq .value \
  -H "Authorization: Bearer $ACTIONS_ID_TOKEN_REQUEST_TOKEN")
url=$(gh api "$api/pages/deployments" --jq .page_url \
  -F artifact_id="$ARTIFACT" -f pages_build_version="$commit" -f oidc_token="$token")
echo "page_url=$url" >>"$GITHUB_OUTPUT"
for _ in {1..120}; do
  status=$(gh api "$api/pages/deployments/$commit" --jq .status) || status=unknown
  case $status in
    succeed) exit 0 ;;
    *_failed | *_cancelled | *_lost) break ;;
  esac
  sleep 5
done
echo "Pages has not deployed the site. Its status is $status." >&2
exit 1
