#compdef rushlight
# Completion for zsh. Commands and flags are read from the program's help, so they are never out of date.

local -a choices expl
if [[ $PREFIX == -* ]]; then
  choices=($(rushlight ${words[2,CURRENT > 2 ? 2 : 1]} --help 2>/dev/null | grep -o '^  -[^ ]*' | grep -o -- '--[a-z0-9-]*'))
  _wanted options expl option compadd -a choices
elif ((CURRENT == 2)); then
  choices=(${(f)"$(rushlight --help | sed -n '/^Subcommands:/,$ s/^  \([a-z][a-z]*\)  */\1:/p')"})
  _describe command choices
else
  choices=(${(f)"$(rushlight list 2>/dev/null | sed 's/^ *[^ ]* [^ ]*  *//')"})
  _alternative 'models:cached model:compadd -a choices' 'files:file:_files'
fi
