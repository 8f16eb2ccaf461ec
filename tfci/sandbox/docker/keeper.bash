# A container's main process: it ends once no step has run for a while.
# Usage: keeper.bash PID_FILE IDLE_SECONDS
sleep 0 && echo up >|"$1" || exit
seen=
idle=0
while ((idle < $2)) && sleep 2 && [[ -e $1 ]]; do
  read -r step <"$1"
  if [[ $step != "$seen" || -d /proc/$step ]]; then
    seen=$step
    idle=0
  else
    idle=$((idle + 2))
  fi
done
