# Defines find_strays, which lists in `strays` what steps left running in a container, apart from
# those whose name starts with $server. processes.py does the same on the host.
# shellcheck disable=SC2154
session_of() {
  local stat
  IFS= read -r stat <"/proc/$1/stat" || return
  # shellcheck disable=SC2086
  set -- ${stat##*) }
  [[ $1 != Z ]] && session=$4
}

find_strays() {
  local pid program spared=" "
  strays=()
  cd /proc || exit
  for pid in [0-9]*; do
    IFS= read -r -d '' program <"$pid/cmdline"
    if [[ $pid == 1 || $program == "$server"* ]] && session_of "$pid"; then
      spared+="$session "
    fi
  done
  for pid in [0-9]*; do
    if [[ $pid != "$$" ]] && session_of "$pid" && [[ $spared != *" $session "* ]]; then
      strays+=("$pid")
    fi
  done
}
