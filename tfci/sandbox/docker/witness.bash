# Runs its arguments in a container, then says on standard error how they ended. Without that word,
# a stream that is cut would look like a step that has ended. It follows oom.bash and strays.bash.
# shellcheck disable=SC2154
exec 3>&2 2>/dev/null

# In a process group of its own, so that the step's signals do not hit this shell.
set -m
SHLVL=0 "$@" 2>&1 3>&- &
set +m
wait "$!"
code=$?

state=untidy
if has_memory; then
  find_strays
  ((${#strays[@]})) || state=tidy
fi
echo "tfci-step $code $state" >&3
