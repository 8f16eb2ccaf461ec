# Completion for tfci. In ~/.config/fish/config.fish: tfci completion fish | source
function __tfci_words
    set --local line (commandline --current-process --cut-at-cursor)
    set --local program (commandline --current-process --tokenize)[1]
    $program completion fish --line="$line" 2>/dev/null
end
complete --command tfci --no-files --condition 'test -n "$(__tfci_words)"' --arguments '(__tfci_words)'
