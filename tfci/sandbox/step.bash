# Starts a step. Usage: step.bash PID_FILE ROOT [INPUT_FILE]
#
# The file, or else standard input, has NAME=VALUE fields, an empty field, then the command, each
# ending in NUL. That keeps every byte, and keeps secrets out of the process list and the engine.
echo "$$" >|"$1"
unset HOSTNAME
if [[ -n $3 ]]; then
  exec 3<"$3"
else
  exec 3<&0 </dev/null 2>&1
fi
set -- "$2" "$BASH"
while IFS= read -r -d '' -u 3 tfci_field && [[ -n $tfci_field ]]; do
  set -- "$@" "$tfci_field"
done
IFS= read -r -d '' -u 3 tfci_command || exit 125
exec 3<&-
umask 022
cd "$1" || exit 125
unset OLDPWD
tfci_bash=$2
shift 2
# shellcheck disable=SC2163
export "$@"
# The toolchain's bash, if there is one, is on PATH only now.
exec "$(type -P bash || echo "$tfci_bash")" -e -o pipefail -c "$tfci_command" step
