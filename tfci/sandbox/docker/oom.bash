# Defines has_memory, which fails if the kernel has killed a process in this container for lack of
# it. Older engines report that only for the main process.
has_memory() {
  # Without a cgroup of its own, the counters are those of the user's whole session.
  [[ ! -e /run/tfci-shared-cgroup ]] || return 0
  for counters in /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; do
    if [[ -r $counters && $(<"$counters") == *'oom_kill '[1-9]* ]]; then
      return 1
    fi
  done
}
