#!/bin/sh
# The `bazel` that steps find first. It calls the real one with tfci's options, so that every
# call is recorded and uses the slot's output base. bazel_shim.py sets up the folder around it.
shims=${0%/*}
scratch=${shims%/*}
name=${0##*/}

# Bazel gets PATH without this folder, so that a wrapper which calls `bazel` is not shimmed twice.
rest=$PATH:
others=
while [ -n "$rest" ]; do
  [ "${rest%%:*}" = "$shims" ] || others=$others${others:+:}${rest%%:*}
  rest=${rest#*:}
done
PATH=$others
if ! real=$(command -v "$name" || command -v bazel || command -v bazelisk); then
  echo "$name: command not found. Add bazel to TFCI_TOOLS, or use an image that has it." >&2
  exit 127
fi

command=
theirs=
previous=
for argument; do
  if [ -z "$command" ]; then
    case $argument in
      analyze-profile | aquery | build | canonicalize-flags | clean | config | coverage | cquery | \
        dump | fetch | help | info | license | mobile-install | mod | print_action | query | run | \
        shutdown | sync | test | vendor | version)
        command=$argument
        ;;
    esac
  elif [ "$argument" = -- ]; then
    break
  elif [ "$previous" = --build_event_json_file ]; then
    theirs=$argument
  elif [ "${argument%%=*}" = --build_event_json_file ]; then
    theirs=${argument#*=}
  fi
  previous=$argument
done
[ -n "$command" ] || exec "$real" "$@"

# This call can overwrite the logs of earlier ones, so let tfci fetch those first.
for earlier in "$scratch"/events/*.json; do
  [ -e "$earlier" ] || break
  : >"$scratch/events/waiting"
  waits=0
  while [ -e "$scratch/events/waiting" ] && [ $((waits += 1)) -le 500 ]; do sleep 0.02; done
  break
done

events=
case $command in
  build | coverage | run | test)
    number=1
    until mkdir "$scratch/calls/$number" 2>/dev/null || [ ! -d "$scratch/calls/$number" ]; do
      number=$((number + 1))
    done
    events=$scratch/events/$number.json
    ;;
esac

# Options of the script's own come after tfci's, and so win.
pending=$events
[ -z "$theirs" ] || pending=
for argument; do
  shift
  set -- "$@" "$argument"
  if [ -n "$pending" ] && [ "$argument" = "$command" ]; then
    set -- "$@" "--build_event_json_file=$pending"
    pending=
  fi
done
read -r idle_seconds <"$scratch/idle_seconds"
set -- "--output_user_root=${scratch%/*}/bazel" "--max_idle_secs=$idle_seconds" \
  "--bazelrc=$scratch/bazelrc" "$@"

if [ -z "$theirs" ] || [ -z "$events" ]; then
  exec "$real" "$@"
fi
# Bazel writes only one such file, and the script has asked for it.
"$real" "$@"
status=$?
[ ! -f "$theirs" ] || cp "$theirs" "$events"
exit "$status"
