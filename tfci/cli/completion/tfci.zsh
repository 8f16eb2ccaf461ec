# Completion for tfci. In ~/.zshrc, after compinit: eval "$(tfci completion zsh)"
_tfci() {
  local line="${(j: :)words[1,CURRENT-1]} $PREFIX"
  local -a found
  found=(${(f)"$($words[1] completion zsh --line="$line" 2>/dev/null)"})
  if (( ! $#found )); then
    _files
  elif [[ $line =~ ' (-e *|--envs[= ]+)[^ ]*$' ]]; then
    compadd -S '' -a found  # a comma may follow
  else
    compadd -a found
  fi
}
compdef _tfci tfci
