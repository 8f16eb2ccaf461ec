# Makes what root has written belong to the caller. It follows oom.bash and strays.bash.
# Usage: give_back.bash UID:GID FOLDER...
# shellcheck disable=SC2154
find_strays
((${#strays[@]} == 0)) || kill -KILL "${strays[@]}"
chown -hR "$@"
