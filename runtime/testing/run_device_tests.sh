#!/bin/bash
# Runs the test programs beside it. It uses only bash's own commands, so that it works on any worker.
set -u
shopt -u patsub_replacement 2>/dev/null # or bash 5.2 would read the & of an entity as the match
export LC_ALL=C

here=.
if [[ $0 == */* ]]; then here=${0%/*}; fi
read -r device <"$here/DEVICE" || exit 2
report=junit.xml

usage() {
  echo "Usage: ${0##*/} [--device NAME] [--junit FILE]"
  echo "By default it tests $device, and writes $report in the current folder."
}

while (($#)); do
  case $1:$# in
    --help:*) usage && exit ;;
    *:1) usage >&2 && exit 2 ;;
    --device:*) device=$2 ;;
    --junit:*) report=$2 ;;
    *) usage >&2 && exit 2 ;;
  esac
  shift 2
done
if ! [[ $device =~ ^[A-Z_]+:[0-9]+$ ]]; then
  echo "'$device' is not a device such as GPU:0" >&2
  exit 2
fi
# Emptied first, so that a run that is cut off leaves no earlier run's passes.
if ! : >"$report"; then
  echo "Give --junit a file in a folder that you can write to." >&2
  exit 2
fi

export LD_LIBRARY_PATH=$here/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export TFCI_GPU_ENABLE=1 # a missing GPU is then a failure, and not a skip
cases='' count=0 failures=0

as_xml() {
  local text=$1
  if ((${#text} > 8000)); then text=${text: -8000}; fi
  text=${text//[^[:print:]$'\n\t']/?}
  text=${text//&/&amp;}
  text=${text//</&lt;}
  text=${text//>/&gt;}
  printf %s "${text//\"/&quot;}"
}

# Usage: run_case NAME PROGRAM ARGUMENTS...
# Each has a process of its own, since one fault can spoil a GPU for the rest of a process.
run_case() {
  local started=$SECONDS output status failure=''
  output=$("$here/bin/$2" "${@:3}" 2>&1 </dev/null)
  status=$?
  if ((status == 0)); then
    echo "passed  $1"
  else
    printf 'FAILED  %s\n%s\n' "$1" "$output"
    failure="<failure message=\"exit code $status\">$(as_xml "$output")</failure>"
    ((failures += 1))
  fi
  cases+="<testcase classname=\"$device\" name=\"$1\" time=\"$((SECONDS - started))\">"
  cases+="$failure</testcase>"$'\n'
  ((count += 1))
  return "$status"
}

if run_case finds_the_device op_tests "$device" values/copies; then
  # If the list cannot be had, running the command as a case reports why.
  names=$("$here/bin/op_tests" --list) || run_case lists_its_cases op_tests --list
  for name in $names; do run_case "$name" op_tests "$device" "$name"; done
  run_case parallel_device parallel_device_test "$device" CPU:0
  run_case gradients tape_test "$device"
fi

printf '<?xml version="1.0"?>\n<testsuite name="device_tests" tests="%d" failures="%d">\n%s%s\n' \
  "$count" "$failures" "$cases" '</testsuite>' >"$report" || exit 2
echo "$((count - failures)) of $count tests passed on $device. The report is $report."
((failures == 0))
