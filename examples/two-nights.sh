#!/usr/bin/env bash
# Usage: two-nights.sh FOLDER
# Makes a project there whose nightly breaks with no commit, with the bundles green.zip and red.zip.
# Between the two runs three packages get a new release, on an index that this script serves.
set -euo pipefail

mkdir "${1:?give a new folder}"
cd "$1"
index=$(mktemp --directory)
# Steps reach 127.0.0.1 without tfci's proxy, so that address would not be recorded.
exec 3< <(exec python3 -u -m http.server --bind 127.0.0.2 --directory "$index" 0 2>/dev/null)
trap 'kill $!; rm -r "$index"' EXIT
read -r _ _ _ _ _ port _ <&3

# Usage: release NAME VERSION CODE
release() (
  mkdir -p "$index/simple/$1" "$index/$1-$2/$1-$2.dist-info"
  cd "$index/$1-$2"
  echo "$3" >"$1.py"
  printf 'Metadata-Version: 2.1\nName: %s\nVersion: %s\n' "$1" "$2" >"$1-$2.dist-info/METADATA"
  printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n' >"$1-$2.dist-info/WHEEL"
  touch "$1-$2.dist-info/RECORD"
  python3 -m zipfile --create "../simple/$1/$1-$2-py3-none-any.whl" ./*
)

mkdir -p ci/envs
echo '*.zip' >.gitignore
printf '%s\n' colours dates units >requirements.txt
echo 'import dates; assert dates.ORDER == "YMD", f"the order is {dates.ORDER}"' >check.py
printf '%s\n' TFCI_DOCKER_ENABLE=auto TFCI_TOOLS=pip >ci/envs/linux_x86
cat >ci/jobs.yaml <<END
default: py313,linux_x86
jobs:
  test:
    envs: [record_downloads]
    env:
      PIP_INDEX_URL: http://127.0.0.2:$port/simple
      PIP_TRUSTED_HOST: 127.0.0.2
      PIP_DISABLE_PIP_VERSION_CHECK: 1
    steps:
      - {name: install, run: pip install --quiet --target ~/packages -r requirements.txt}
      - {name: check, run: PYTHONPATH=~/packages python check.py}
END
tfci lock
git init --quiet
git add --all
git -c user.name=Example -c user.email=example@example.com commit --quiet --message "Check dates"

release colours 1.0 ''
release dates 1.4 'ORDER = "YMD"'
release units 3.0 ''
tfci run test
tfci export --downloads -o green.zip

release colours 1.1 ''
release dates 2.0 'ORDER = "DMY"'
release units 3.1 ''
tfci run test || true
tfci export --downloads -o red.zip
