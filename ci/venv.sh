# Usage: source venv.sh REQUIREMENTS_FILE
# Sets `root`, and makes sure that $root/.venv has tfci and those requirements.
# shellcheck shell=bash
root=$(CDPATH='' cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)

# The stamp names the requirements that were installed, so the usual call starts no Python here.
stamp=$root/.venv/$1.stamp
wanted=$(cksum <"$root/ci/$1")
if [[ ! -x $root/.venv/bin/python || ! -f $stamp || $(<"$stamp") != "$wanted" ]]; then
  if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))'; then
    echo "error: tfci needs Python 3.10 or later as python3" >&2
    echo "hint: install one, and put it first on PATH." >&2
    exit 125
  fi
  python3 "$root/ci/make_venv.py" "$root/ci/$1" "$stamp" "$wanted" >&2
fi
