# shellcheck shell=bash
# Completes profmill's commands and options. They come from its own help, so they are never out of date.

_profmill() {
    local word=${COMP_WORDS[COMP_CWORD]} candidates
    if [[ $COMP_CWORD -eq 1 ]]; then
        candidates=$("$1" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
    elif [[ $word == -* ]]; then
        candidates=$("$1" "${COMP_WORDS[1]}" --help-hidden 2>/dev/null |
            sed -n 's/^  \(-., \)\?\(--[a-z0-9-]*\).*/\2/p')
    else
        return # Bash completes file names.
    fi
    mapfile -t COMPREPLY < <(compgen -W "$candidates" -- "$word")
}

complete -o default -F _profmill profmill
