# yard's shell marks (OSC 133) for zsh.
# ZDOTDIR points here for this one file. It puts ZDOTDIR back, so zsh goes on to read the user's own files.

typeset -g _yard_tag="yard=$YARD_MARK"
if (( ${+YARD_USER_ZDOTDIR} )); then ZDOTDIR=$YARD_USER_ZDOTDIR; else unset ZDOTDIR; fi
unset YARD_MARK YARD_USER_ZDOTDIR

typeset -g _yard_b=$'%{\e]133;B;'$_yard_tag$'\a%}'
typeset -g _yard_d=$'%{\e]133;D;%?;'$_yard_tag$'\a%}'

_yard_before() {
  local code=$?
  (( ${+_yard_running} )) || return 0
  unset _yard_running
  if [[ ! -o prompt_sp || ! -o prompt_cr || ${PROMPT_EOL_MARK-} != "$_yard_d"* ]]; then
    builtin printf '\e]133;D;%s;%s\a' "$code" "$_yard_tag" >/dev/tty
  fi
  if (( ${+PROMPT_EOL_MARK} )); then PROMPT_EOL_MARK=${PROMPT_EOL_MARK#"$_yard_d"}; fi
}

_yard_after() {
  _yard_before
  if [[ -o prompt_percent ]]; then PS1=${PS1//"$_yard_b"/}$_yard_b; else local plain=1; fi
  emulate -L zsh
  # The hook has run, so the spare event is not needed. It would reset $? and $pipestatus.
  local spare=${zsh_scheduled_events[(I)*:_yard_after]}
  if (( spare )); then sched -$spare; fi
  # /etc/zprofile may have replaced PATH.
  if (( ! ${+_yard_started} )) && [[ -n $YARD_BIN_DIR ]] && ! whence -p yard >/dev/null; then path+=($YARD_BIN_DIR); fi
  typeset -g _yard_started=1
  builtin printf '\e]7;file://%s%s\a\e]133;A;%s\a' "$HOST" "${${PWD//\%/%25}//[[:cntrl:]]/?}" "$_yard_tag" >/dev/tty
  if (( ${+plain} )); then builtin printf '\e]133;B;%s\a' "$_yard_tag" >/dev/tty; fi
  precmd_functions=(_yard_before ${precmd_functions:#_yard_(before|after)} _yard_after)
  preexec_functions=(${preexec_functions:#_yard_begin} _yard_begin)
}

_yard_begin() {
  emulate -L zsh
  PS1=${PS1//"$_yard_b"/}
  # zsh prints this mark and a line of spaces before any hook runs, so the command's output has to end inside it.
  typeset -g PROMPT_EOL_MARK=$_yard_d${PROMPT_EOL_MARK-%B%S%#%s%b} _yard_running=1
  builtin printf '\e]133;C;%s\a' "$_yard_tag" >/dev/tty
  # In case the command replaces the list of hooks, as reading .zshrc again may.
  if zmodload -e zsh/sched; then sched +0 _yard_after; fi
}

# A scheduled event runs after the user's files and after their hooks for the first prompt, so it cannot be overwritten
# by the one or come before the other.
if zmodload zsh/sched 2>/dev/null; then sched +0 _yard_after; else precmd_functions+=(_yard_after); fi

if [[ -r ${ZDOTDIR-$HOME}/.zshenv ]]; then builtin source "${ZDOTDIR-$HOME}/.zshenv"; fi
