# Starts tfci on a worker, and has it installed first if need be. It comes on standard input, so
# it runs as one command, which bash reads whole. Before it come `version`, `command` and `installer`.
# shellcheck disable=SC2154
{
  printf '\ntfci-connected\n'
  if [[ -n $command ]]; then
    eval "$command worker serve"
    exit
  fi
  [[ $XDG_CACHE_HOME == /* ]] && folder=$XDG_CACHE_HOME || folder=$HOME/.cache
  folder=$folder/tfci/installed
  name=${version#*+}
  if [[ -x $folder/$name/bin/python && -d $folder/$name/libraries ]]; then
    exec "$folder/$name/bin/python" -I -m tfci worker serve
  fi
  for python in python3 python3.{20..10}; do
    if "$python" -I -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null </dev/null; then
      exec "$python" -I -c "$installer" "$folder" "$name"
    fi
  done
  echo "no Python of 3.10 or later is on the PATH that ssh gives: $PATH" >&2
  exit 1
}
