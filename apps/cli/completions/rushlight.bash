# Completion for bash. Commands and flags are read from the program's help, so they are never out of date.

_rushlight() {
  local cur words cword choice choices
  _init_completion -n : || return
  if [[ $cur == -* ]]; then
    choices=$("$1" "${words[@]:1:cword>1}" --help 2>/dev/null | grep -o '^  -[^ ]*' | grep -o -- '--[a-z0-9-]*')
  elif ((cword == 1)); then
    choices=$("$1" --help | sed -n '/^Subcommands:/,$ s/^  \([a-z]*\) .*/\1/p')
  else
    _filedir
    choices=$("$1" list 2>/dev/null | sed 's/^ *[^ ]* [^ ]*  *//')
  fi
  # Not `compgen -W`, which would run what a file's name spells.
  while read -r choice; do
    [[ $choice && $choice == "$cur"* ]] && COMPREPLY+=("$choice")
  done <<<"$choices"
  ((cword > 1)) && compopt -o filenames
  __ltrim_colon_completions "$cur"
}

complete -F _rushlight rushlight
