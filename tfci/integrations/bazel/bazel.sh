#!/bin/sh
# The `bazel` that steps find first. It calls the real one with tfci's options, so that every
# call is recorded and uses the slot's output base. bazel_shim.py sets up the folder around it.
shims=${0%/*}
scratch=${shims%/*}
name=${0##*/}

choices=
# shellcheck source=/dev/null
. "$scratch/bazelisk.env"
# Bazel's server outlives the recording proxy, and would not trust its certificates.
# shellcheck source=/dev/null
[ ! -e "$scratch/unproxied.env" ] || . "$scratch/unproxied.env"

# Bazel gets PATH without this folder, so that a wrapper which calls `bazel` is not shimmed twice.
rest=$PATH:
others=
real=
while [ -n "$rest" ]; do
  folder=${rest%%:*}
  rest=${rest#*:}
  [ "$folder" != "$shims" ] || continue
  others=$others${others:+:}$folder
  for choice in $choices; do
    if [ -z "$real" ] && [ -f "$folder/$choice" ] && [ -x "$folder/$choice" ]; then
      real=$folder/$choice
    fi
  done
done
PATH=$others
if [ "$name" = bazelisk ] && [ "$choices" != bazel ]; then
  real=$(command -v bazelisk || echo "$real")
fi
real=${real:-$scratch/bazelisk}
if [ ! -x "$real" ]; then
  echo "$name: command not found. Add bazel to TFCI_TOOLS, put bazelisk on your PATH," \
    "or use an image that has one of them." >&2
  exit 127
fi

# conda-forge's wrapper adds an option, and Bazel takes this one only alone.
if [ "$*" = --version ] && [ -x "$real-real" ]; then exec "$real-real" --version; fi

# Bazelisk takes these only as its first argument.
case $1 in
  --print_env | --strict | --migrate | --bisect=*)
    for_bazelisk=$1
    shift
    ;;
  *) for_bazelisk= ;;
esac

command=
theirs=
own_policy=
home_rc=${scratch%/*}/home/.bazelrc
previous=
for argument; do
  if [ -z "$command" ]; then
    case $argument in
      analyze-profile | aquery | build | canonicalize-flags | clean | config | coverage | cquery | \
        dump | fetch | help | info | license | mobile-install | mod | print_action | query | run | \
        shutdown | sync | test | vendor | version)
        command=$argument
        ;;
      --nohome_rc) home_rc= ;;
      --invocation_policy | --invocation_policy=*) own_policy=1 ;;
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
[ -n "$command" ] || exec "$real" ${for_bazelisk:+"$for_bazelisk"} "$@"

# This call can overwrite the logs of earlier ones, so let tfci fetch those first.
for earlier in "$scratch"/events/*.json; do
  if [ ! -e "$earlier" ] || [ -n "$TFCI_IN_SHELL" ]; then break; fi
  : >"$scratch/events/waiting"
  waits=0
  while [ -e "$scratch/events/waiting" ] && [ $((waits += 1)) -le 500 ]; do sleep 0.02; done
  break
done

events=
only=
case $command$TFCI_IN_SHELL in
  build | coverage | run | test)
    number=1
    until mkdir "$scratch/calls/$number" 2>/dev/null || [ ! -d "$scratch/calls/$number" ]; do
      number=$((number + 1))
    done
    events=$scratch/events/$number.json
    if [ -e "$scratch/only.$number.$command" ]; then
      read -r only <"$scratch/only.$number.$command"
      if [ -z "$only" ]; then
        echo "tfci: --failed skips this \`bazel $command\`, which passed." >&2
        exit 0
      fi
    fi
    ;;
esac

# Options of the script's own come after tfci's, and so win. But targets add up in the order of
# their configs, so the config that narrows them has to be the last.
first=${events:+--build_event_json_file=$events}
[ -z "$theirs" ] || first=
last=${only:+--config=$only}
for argument; do
  shift
  if [ -n "$last" ] && [ "$argument" = -- ]; then
    set -- "$@" "$last"
    last=
  fi
  set -- "$@" "$argument"
  if [ -n "$first" ] && [ "$argument" = "$command" ]; then
    set -- "$@" "$first"
    first=
  fi
done
set -- "--output_user_root=${scratch%/*}/bazel" "--bazelrc=$scratch/bazelrc" "$@" ${last:+"$last"}
while IFS= read -r option; do
  case $own_policy$option in
    # Bazel takes only one, and a replay must keep tfci's.
    1--invocation_policy=*) [ -e "$scratch/replay" ] || continue ;;
  esac
  set -- "$option" "$@"
done <"$scratch/startup"

# A replay reads no rc file of the caller's, only what its own steps wrote into their HOME.
if [ -e "$scratch/replay" ] && [ -f "$home_rc" ]; then
  while IFS= read -r line || [ -n "$line" ]; do
    case $line in
      "startup '--invocation_policy="*) ;;
      *) printf '%s\n' "$line" ;;
    esac
  done <"$home_rc" >"$scratch/home.$$.bazelrc"
  set -- "--bazelrc=$scratch/home.$$.bazelrc" "$@"
fi
set -- ${for_bazelisk:+"$for_bazelisk"} "$@"

if [ -z "$only" ] && { [ -z "$theirs" ] || [ -z "$events" ]; }; then
  exec "$real" "$@"
fi
"$real" "$@"
status=$?
# Bazel writes only one such file, and the script has asked for it.
# A relative path starts at the workspace's root, which may be above this folder.
top=$PWD
while [ "${theirs#/}" = "$theirs" ] && [ -n "$top" ]; do
  for marker in MODULE.bazel REPO.bazel WORKSPACE WORKSPACE.bazel; do
    if [ -f "$top/$marker" ]; then
      theirs=$top/$theirs
      break
    fi
  done
  top=${top%/*}
done
[ ! -f "$theirs" ] || cp "$theirs" "$events"
# It is no fault that no test is among the targets that failed.
if [ -n "$only" ] && [ "$status" = 4 ]; then status=0; fi
exit "$status"
