# Sources env files and reports what they do. Builtins and bash 3.2 syntax only.
# Usage: bash trace.bash FD SCRATCH_FOLDER ENV_FILE...
#
# It writes NUL-terminated fields to FD:
#   next                    the next ENV_FILE starts
#   copy COPY ORIGINAL      load.bash sources COPY in place of ORIGINAL
#   run FILE LINE TEXT      a command is about to run
#   is NAME VALUE           after it, the value of a name that it mentions
#   unset NAME              after it, a name that it mentions has no value
#   final NAME VALUE        the exported variables at the end
#   end                     no env failed or called exit
(($1 == 19)) || eval "exec 19>&$1 $1>&-"
__tfci_scratch=$2
shift 2
__tfci_envs=("$@")
set --
__tfci_loader=${BASH_SOURCE[0]%/*}/load.bash
__tfci_previous=
__tfci_copies=0
__tfci_sources=("")

__tfci_report_names() {
  local IFS=' ' __tfci_name
  for __tfci_name in ${__tfci_previous//[!A-Za-z0-9_]/ }; do
    case $__tfci_name in [0-9]* | __tfci_*) continue ;; esac
    if [[ -n ${!__tfci_name+set} ]]; then
      printf 'is\0%s\0%s\0' "$__tfci_name" "${!__tfci_name}"
    else
      printf 'unset\0%s\0' "$__tfci_name"
    fi
  done
  __tfci_previous=
}

__tfci_before_command() {
  ((BASH_SUBSHELL == 0)) || return 0
  [[ -z $__tfci_previous ]] || __tfci_report_names
  [[ $1 != "$0" && $1 != "$__tfci_loader" ]] || return 0
  __tfci_previous=$3
  printf 'run\0%s\0%s\0%s\0' "$1" "$2" "$3"
}

# Aliases, because inside a function an env's `declare` would make local variables.
shopt -s expand_aliases
alias source='builtin source "$__tfci_loader"' .='builtin source "$__tfci_loader"'

set -o allexport -o errexit -o pipefail -o functrace
# The last argument keeps $_ as the env left it.
trap '{ __tfci_before_command "${BASH_SOURCE[0]}" "$LINENO" "$BASH_COMMAND" "$_"; } >&19 2>/dev/null' DEBUG
for __tfci_env in "${__tfci_envs[@]}"; do
  printf 'next\0' >&19
  builtin source "$__tfci_loader" "$__tfci_env"
done
{ set +o xtrace; } 2>/dev/null
trap - DEBUG

IFS=$'\n'
for __tfci_name in $(compgen -e); do
  printf 'final\0%s\0%s\0' "$__tfci_name" "${!__tfci_name-}"
done >&19
printf 'end\0' >&19
