# Kills what steps left running in a container, apart from Bazel's servers.
# processes.py does the same on the host.
session_of() {
  local stat
  IFS= read -r stat <"/proc/$1/stat" || return
  # shellcheck disable=SC2086
  set -- ${stat##*) }
  [[ $1 != Z ]] && session=$4
}

exec 2>/dev/null
cd /proc || exit
spared=" "
for pid in [0-9]*; do
  IFS= read -r -d '' program <"$pid/cmdline"
  if [[ $pid == 1 || $pid == "$$" || $program == 'bazel('* ]] && session_of "$pid"; then
    spared+="$session "
  fi
done

# Several rounds, because a process can fork while the others are killed.
for _ in {1..100}; do
  found=
  for pid in [0-9]*; do
    if session_of "$pid" && [[ $spared != *" $session "* ]]; then
      kill -KILL "$pid"
      found=yes
    fi
  done
  [[ -n $found ]] || exit 0
  sleep 0.01
done
exit 1
