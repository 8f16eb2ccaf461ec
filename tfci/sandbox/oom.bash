# Fails if the kernel has killed a process in this container for lack of memory.
# Older engines report that only for the main process.
for counters in /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; do
  if [[ -r $counters && $(<"$counters") == *'oom_kill '[1-9]* ]]; then
    exit 1
  fi
done
