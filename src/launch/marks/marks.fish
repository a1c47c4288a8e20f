# yard's shell marks (OSC 133) for fish, read through --init-command after the user's own files.

set -g _yard_tag "yard=$YARD_MARK"
set -e YARD_MARK

# A login's configuration may have replaced PATH.
if set -q YARD_BIN_DIR; and not command -q yard
    set -a PATH $YARD_BIN_DIR
end

function _yard_begin --on-event fish_preexec
    printf '\e]133;C;%s\a' $_yard_tag
end

function _yard_finish --on-event fish_postexec
    printf '\e]133;D;%s;%s\a' $status $_yard_tag
end

function _yard_prompt --on-event fish_prompt
    printf '\e]7;file://%s%s\a\e]133;A;%s\a' $hostname (string escape --style=url -- $PWD) $_yard_tag
    # The user may define a new prompt at any time.
    if functions -q fish_prompt; and not functions fish_prompt | string match -q '*_yard_own_prompt*'
        functions -e _yard_own_prompt
        functions -c fish_prompt _yard_own_prompt
        function fish_prompt
            printf '%s\e]133;B;%s\a' (_yard_own_prompt | string collect --allow-empty) $_yard_tag
        end
    end
end
