# Kills a container's strays, and fails if it is unfit for another run. It follows oom.bash and
# strays.bash.
# shellcheck disable=SC2154
exec 2>/dev/null
has_memory || exit

# Several rounds, because a process can fork while the others are killed.
for _ in {1..100}; do
  find_strays
  ((${#strays[@]})) || exit 0
  kill -KILL "${strays[@]}"
  sleep 0.01
done
exit 1
