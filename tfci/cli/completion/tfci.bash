# Completion for tfci. In ~/.bashrc: eval "$(tfci completion bash)"
_tfci() {
  local line=${COMP_LINE:0:COMP_POINT} word
  local typed=${line##* }
  COMPREPLY=()
  while IFS= read -r word; do
    # Bash replaces only what follows a = or a colon.
    COMPREPLY+=("${word#"${typed%"$2"}"}")
  done < <("$1" completion bash --line="$line" 2>/dev/null)
  # An env may be followed by a comma.
  if [[ $line =~ \ (-e\ *|--envs[=\ ]+)[^\ ]*$ ]]; then compopt -o nospace 2>/dev/null; fi
}
complete -o default -F _tfci tfci
