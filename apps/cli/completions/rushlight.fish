# Completion for fish. Commands and flags are read from the program's help, so they are never out of date.

function __rushlight_commands
    rushlight --help | sed -n '/^Subcommands:/,$ s/^  \([a-z][a-z]*\)  */\1\t/p'
end

function __rushlight_flags
    set -l words (commandline -opc)
    rushlight $words[2] --help 2>/dev/null | grep -o '^  -[^ ]*' | grep -o -- '--[a-z0-9-]*'
end

function __rushlight_models
    rushlight list 2>/dev/null | sed 's/^ *[^ ]* [^ ]*  *//'
end

complete -c rushlight -n __fish_use_subcommand -f -a '(__rushlight_commands)'
complete -c rushlight -n 'string match -q -- "-*" (commandline -ct)' -f -a '(__rushlight_flags)'
complete -c rushlight -n 'not __fish_use_subcommand' -a '(__rushlight_models)' -d 'Cached model'
