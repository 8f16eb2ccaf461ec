# What wheel.sh and libtensorflow.sh share. They source it in place of setup.sh.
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

# Usage: build_stripped PACKAGE NAME FOLDER
build_stripped() {
  run_bazel build -c opt "--define=release_version=${TFCI_RELEASE_VERSION-}" "//$1:$2"
  strip --strip-unneeded -o "$3/$2" "$(run_bazel info -c opt bazel-bin)/$1/$2"
}

# A checkout's modes depend on the umask of whoever made it.
normalise_modes() {
  chmod -R u=rwX,go=rX,a-s "$1"
  find "$1" -type f -exec chmod a-x {} +
}
