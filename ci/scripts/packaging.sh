# What the scripts that make packages share. They source it in place of setup.sh.
# shellcheck shell=bash source=ci/scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

require_platform
[[ ${TFCI_BAZEL_ASAN_ENABLE-} != 1 ]] || fail "a sanitized library is for tests only: drop asan"

# shellcheck disable=SC2034
device=${platform#linux_}
work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT

# auditwheel unpacks the wheel and packs it again, with the modes that this gives.
umask 022
# The time of every member. It is the commit's, or outside git the earliest that a zip can hold.
export SOURCE_DATE_EPOCH=$((${SOURCE_DATE_EPOCH:-0} > 315532800 ? SOURCE_DATE_EPOCH : 315532800))

# Usage: build_stripped FOLDER PACKAGE:NAME...
build_stripped() {
  local built target
  run_bazel build -c opt "--define=release_version=${TFCI_RELEASE_VERSION-}" "${@:2}"
  built=$(run_bazel info -c opt bazel-bin)
  for target in "${@:2}"; do
    strip --strip-unneeded -o "$1/${target#*:}" "$built/${target/://}"
  done
}

# Usage: make_archive FILE FOLDER MEMBERS...
make_archive() {
  LC_ALL=C tar --create --directory="$2" --format=ustar --sort=name --owner=0 --group=0 \
    --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" "${@:3}" | gzip -9 --no-name >"$1"
}

# A checkout's modes depend on the umask of whoever made it.
normalise_modes() {
  chmod -R u=rwX,go=rX,a-s "$1"
  find "$1" -type f -exec chmod a-x {} +
}
