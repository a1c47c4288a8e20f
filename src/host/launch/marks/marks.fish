# yard's shell marks (OSC 133) for fish, read through --init-command after the user's own files.
# A shell that is already running reads this file with the secret as its argument.

set -a argv $YARD_MARK
set -g _yard_tag "yard=$argv[1]"
set -e YARD_MARK

# A login's configuration may have replaced PATH.
if set -q YARD_BIN_DIR; and not command -q yard
    set -a PATH $YARD_BIN_DIR
end

# A worktree's Compose project name must not follow the shell into another project. A name set by the user stays.
function _yard_scope --on-variable PWD
    set -q YARD_COMPOSE_NAME; or return 0
    if string match -qr -- '^'(string escape --style=regex -- $YARD_WORKTREE_DIR)'(/|$)' (builtin pwd -P)
        set -q COMPOSE_PROJECT_NAME; or set -gx COMPOSE_PROJECT_NAME $YARD_COMPOSE_NAME
    else if test "$COMPOSE_PROJECT_NAME" = $YARD_COMPOSE_NAME
        set -eg COMPOSE_PROJECT_NAME
    end
end
_yard_scope

# Runs a command of `yard exec`. What it exports lets a shell that replaces this one undo it.
function _yard_run
    _yard_undo
    set -gx YARD_NO_PAGER 1
    for name in @PAGER_VARIABLES@
        set -q $name; and set -gx YARD_USER_$name "$$name"
        set -gx $name '@NO_PAGER@'
    end
    # Pasting drops the leading space. Only an abbreviation under the cursor is expanded.
    commandline -r -- " "(commandline | string trim --left)
    commandline -C 0
    commandline -f execute
end

# A value that the command itself has set stays.
function _yard_undo
    set -q YARD_NO_PAGER; or return 0
    for name in @PAGER_VARIABLES@
        set -l saved YARD_USER_$name
        if test "$$name" = '@NO_PAGER@'
            # This may uncover a universal variable.
            set -eg $name
            set -q $saved; and not set -q $name; and set -gx $name $$saved
        end
        set -eg $saved
    end
    set -eg YARD_NO_PAGER
end

# On the screen, a right-hand prompt can look like typed text.
function _yard_report
    set -l line (commandline | string collect)
    test -n "$line"; or printf '\e]133;E;empty;%s\a' $_yard_tag
end

function _yard_begin --on-event fish_preexec
    printf '\e]133;C;%s\a' $_yard_tag
end

function _yard_finish --on-event fish_postexec
    printf '\e]133;D;%s;%s\a' $status $_yard_tag
end

function _yard_prompt --on-event fish_prompt
    _yard_undo
    for mode in default insert visual replace
        bind -M $mode \e\[24\;8~\r _yard_run
        bind -M $mode \e\[23\;8~ _yard_report
    end
    printf '\e]7;file://%s%s\a\e]133;A;%s;shell=fish;keys=1\a' $hostname (string escape --style=url -- $PWD) $_yard_tag
    # The user may define a new prompt at any time.
    if functions -q fish_prompt; and not functions fish_prompt | string match -q '*_yard_own_prompt*'
        functions -e _yard_own_prompt
        functions -c fish_prompt _yard_own_prompt
        function fish_prompt
            printf '%s\e]133;B;%s\a' (_yard_own_prompt | string collect --allow-empty) $_yard_tag
        end
    end
end
