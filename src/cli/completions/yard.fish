function __yard_complete
    set -l word (commandline -ct | string unescape)
    yard __complete -- (commandline -opc)[2..-1] "$word" 2>/dev/null
    or __fish_complete_path "$word"
end
complete -c yard -f -a '(__yard_complete)'
