# What `source FILE ARGUMENTS...` means under trace.bash: a file that was saved with a byte-order
# mark or with CR in its line ends is sourced from a clean copy.
# shellcheck disable=SC2154,SC1090
{
  __tfci_sources=("$1" "${__tfci_sources[@]}")
  __tfci_file=$1
  __tfci_text=
  shift
  if ((${#__tfci_sources[@]} > 101)); then
    echo "files source each other more than 100 deep" >&18
    exit 1
  fi
  if [[ -f $__tfci_file && -r $__tfci_file ]] && IFS= read -r -d '' __tfci_text <"$__tfci_file"; then
    echo "$__tfci_file has NUL bytes, as UTF-16 text does: save it as UTF-8" >&18
    exit 1
  fi
  __tfci_clean=${__tfci_text#$'\xef\xbb\xbf'}
  __tfci_clean=${__tfci_clean//$'\r\n'/$'\n'}
  __tfci_clean=${__tfci_clean%$'\r'}
  [[ $__tfci_clean == *$'\n'* ]] || __tfci_clean=${__tfci_clean//$'\r'/$'\n'}
  if [[ $__tfci_clean != "$__tfci_text" ]]; then
    __tfci_file=$__tfci_scratch/$((++__tfci_copies)).env
    # The copy has to find the original's neighbours.
    printf '%s' "${__tfci_clean//BASH_SOURCE/__tfci_sources}" >|"$__tfci_file"
    printf 'copy\0%s\0%s\0' "$__tfci_file" "${__tfci_sources[0]}" >&19
  fi
  unset __tfci_text __tfci_clean
} 18>&2 2>/dev/null

builtin source "$__tfci_file"
{
  __tfci_status=$?
  __tfci_sources=("${__tfci_sources[@]:1}")
  return "$__tfci_status"
} 2>/dev/null
