# Starts a step. Usage: step.bash PID_FILE ROOT SETUP REPORT_FILE [INPUT_FILE]
#
# The file, or else standard input, has NAME=VALUE fields, an empty field, then the command, each
# ending in NUL. That keeps every byte, and keeps secrets out of the process list and the engine.
# SETUP sets the umask and the limits. The report says what the step really got.
echo "$$" >|"$1"
unset HOSTNAME
eval "$3" 2>/dev/null
[[ -e $4 ]] || {
  umask
  echo "$EUID"
  for tfci_file in limits status; do
    IFS= read -r -d '' tfci_field <"/proc/$$/$tfci_file"
    echo "$tfci_field"
  done
} >|"$4" 2>/dev/null
if [[ -n $5 ]]; then
  exec 3<"$5"
else
  exec 3<&0 </dev/null 2>&1
fi
set -- "$2" "$BASH"
while IFS= read -r -d '' -u 3 tfci_field && [[ -n $tfci_field ]]; do
  set -- "$@" "$tfci_field"
done
IFS= read -r -d '' -u 3 tfci_command || exit 125
exec 3<&-
cd "$1" || exit 125
unset OLDPWD
tfci_bash=$2
shift 2
# shellcheck disable=SC2163
export "$@"
# The toolchain's bash, if there is one, is on PATH only now.
exec "$(type -P bash || echo "$tfci_bash")" -e -o pipefail -c "$tfci_command" step
