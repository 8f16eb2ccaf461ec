# Does the work of a CI service's own steps. Usage: tfci-set-up WHAT ARGUMENT...
# Under the names sudo, apt and apt-get it stands in for those.
# tfci puts $apt_image and $may_install above this.
# shellcheck disable=SC2154
set -euo pipefail
tools=${TFCI_TOOLS_DIR-}

add_path() { echo "$1" >>"$GITHUB_PATH"; }
set_variable() { echo "$1=$2" >>"$GITHUB_ENV"; }

refuse() {
  echo "tfci cannot run $1 here. It works in an image that has it:" \
    "add --set TFCI_DOCKER_ENABLE=1 --set TFCI_DOCKER_IMAGE=${apt_image:-IMAGE}" >&2
  exit 125
}

as_root() {
  while [[ ${1-} == -* ]]; do
    case $1 in
      -u | --user*) [[ $1 == *=root || ${2-} == root ]] || refuse "sudo $1 ${2-}" ;;
    esac
    [[ $1 != -u && $1 != --user ]] || shift
    shift
  done
  [[ -e /usr/local/bin ]] || mkdir -p /usr/local/bin # an assembled image lacks it
  exec env -- "$@"
}

# The service's image has its lists of packages, and never asks.
set_up_apt() {
  if ((!may_install)) || ! type -P apt-get >/dev/null; then refuse apt-get; fi
  echo 'APT::Get::Assume-Yes "true";' >/etc/apt/apt.conf.d/90assume-yes
  set_variable DEBIAN_FRONTEND noninteractive
  apt-get update -qq
  (($# == 0)) || DEBIAN_FRONTEND=noninteractive apt-get install -qq "$@" >/dev/null
}

# The toolchain is read-only, and pip and uv install into the Python that they are given. A virtual
# environment would not do for `--user` and `--system`, so this makes a second prefix of links.
set_up_python() {
  local prefix=$1 pip=${2-} name said
  if [[ ! -x $tools/bin/python3 ]]; then
    python3 -m venv --without-pip "$prefix"
  elif [[ ! -e $prefix/bin/python3 ]]; then
    local program library
    program=$(readlink -f "$tools/bin/python3")
    library=$("$program" -I -c 'import os; print(os.path.dirname(os.__file__))')
    mkdir -p "$prefix/bin" "$prefix/lib/${library##*/}/site-packages"
    cp "$program" "$prefix/bin"
    ln -s "${program##*/}" "$prefix/bin/python3"
    ln -s python3 "$prefix/bin/python"
    ln -s "$tools/include" "$prefix"
    for name in "$library"/*; do
      [[ $name == */site-packages ]] || ln -s "$name" "$prefix/lib/${library##*/}"
    done
    for name in "$tools"/lib/libpython*; do
      [[ ! -e $name ]] || ln -s "$name" "$prefix/lib"
    done
  fi
  # The service's user is not root, and a replay's may be.
  set_variable PIP_ROOT_USER_ACTION ignore
  said=$("$prefix/bin/python3" -m ensurepip --default-pip 2>&1) || { echo "$said" && exit 1; }
  if [[ $pip ]]; then
    "$prefix/bin/python3" -m pip install -qq --disable-pip-version-check "pip==$pip" || true
  fi
  add_path "$prefix/bin"
}

# A Python program with an environment of its own, as pipx gives it.
set_up_program() {
  local folder=$HOME/.local/share/tfci/$1
  python3 -m venv "$folder"
  "$folder/bin/pip" install -q --disable-pip-version-check "${@:2}"
  mkdir -p "$HOME/.local/bin"
  ln -sf "$folder/bin/$1" "$HOME/.local/bin"
}

set_up_variable() { set_variable "$@"; }

set_up_uv_environment() {
  uv venv --quiet
  set_variable VIRTUAL_ENV "$PWD/.venv"
  add_path "$PWD/.venv/bin"
}

set_up_node() {
  mkdir -p "$1/bin"
  set_variable npm_config_prefix "$1"
  add_path "$1/bin"
  (($# == 1)) || npm install --silent --global --prefix "$1" "${@:2}"
}

set_up_go() {
  set_variable GOROOT "$(env -u GOROOT go env GOROOT)"
  set_variable CC gcc
  set_variable CXX g++
  add_path "$HOME/go/bin"
}

set_up_rust() { add_path "${CARGO_HOME:-$HOME/.cargo}/bin"; }
set_up_java() { [[ -z $tools ]] || set_variable JAVA_HOME "$tools/lib/jvm"; }

set_up_bazelisk() {
  mkdir -p "$HOME/.local/bin"
  ln -sf "$(type -P bazel)" "$HOME/.local/bin/bazelisk"
}

# Usage: PROGRAM CHANNELS NAME [ARGUMENT OF `create`...]. A login shell activates the environment.
set_up_conda() {
  local program=$1 channels=$2 name=$3 root=$HOME/$1 hook
  shift 3
  [[ $name || ${1-} != --file ]] || name=$(sed -n 's/^name: *\([[:alnum:]_.-]*\).*/\1/p' "$2")
  (($# == 0)) || name=${name:-test}
  echo "{channels: [$channels], always_yes: true}" >"$HOME/.condarc"
  set_variable CONDARC "$HOME/.condarc"
  set_variable MAMBA_ROOT_PREFIX "$root"
  export CONDARC=$HOME/.condarc MAMBA_ROOT_PREFIX=$root
  hook="eval \"\$($(type -P micromamba) shell hook --shell bash)\""
  if [[ $program == conda ]]; then
    micromamba install --quiet --name base conda mamba
    set_variable CONDA "$root"
    add_path "$root/bin"
    hook="source $root/etc/profile.d/conda.sh"
  fi
  [[ -z $name ]] || micromamba create --quiet --name "$name" "$@"
  echo "$hook; ${name:+$program activate $name}" | tee -a "$HOME/.bashrc" >>"$HOME/.bash_profile"
}

set_up_repository() {
  git init --quiet "$1"
  git -C "$1" fetch --quiet --depth=1 -- "$2" "$3"
  git -C "$1" checkout --quiet FETCH_HEAD
}

set_up_nothing_for() {
  echo "tfci cannot run $1, where the job failed" >&2
  exit 125
}

case ${0##*/} in
  sudo) as_root "$@" ;;
  apt | apt-get) refuse "${0##*/}" ;;
  *) "set_up_${1//-/_}" "${@:2}" ;;
esac
