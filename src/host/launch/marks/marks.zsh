# yard's shell marks (OSC 133) for zsh.
# ZDOTDIR points here for this one file. It puts ZDOTDIR back, so zsh goes on to read the user's own files.
# A shell that is already running reads this file with the secret as its argument.

typeset -g _yard_tag="yard=${1-$YARD_MARK}"
if (( ! $# )); then
  if (( ${+YARD_USER_ZDOTDIR} )); then ZDOTDIR=$YARD_USER_ZDOTDIR; else unset ZDOTDIR; fi
  # The system's file may give ZDOTDIR a default, which yard's own value has just kept it from doing.
  for _yard_file in /etc/zshenv /etc/zsh/zshenv; do
    if [[ -r $_yard_file && $(<$_yard_file) == *ZDOTDIR[:=]* ]]; then builtin source $_yard_file; fi
  done
fi
unset YARD_MARK YARD_USER_ZDOTDIR _yard_file

typeset -g _yard_b=$'%{\e]133;B;'$_yard_tag$'\a%}'
typeset -g _yard_d=$'%{\e]133;D;%?;'$_yard_tag$'\a%}'

# A worktree's Compose project name must not follow the shell into another project. A name set by the user stays.
_yard_scope() {
  emulate -L zsh
  if [[ ${PWD:A}/ == "$YARD_WORKTREE_DIR"/* ]]; then
    export COMPOSE_PROJECT_NAME=${COMPOSE_PROJECT_NAME-$YARD_COMPOSE_NAME}
  elif [[ $COMPOSE_PROJECT_NAME == "$YARD_COMPOSE_NAME" ]]; then
    unset COMPOSE_PROJECT_NAME
  fi
}

# Reads a paste up to its closing sequence. zsh's own widget would end it at the first pause of $KEYTIMEOUT.
_yard_take() {
  local closing
  typeset -g _yard_quoted=
  { IFS= builtin read -r -d $'\e' _yard_quoted && builtin read -r -d '~' closing } </dev/tty
}

# Whether zsh would run this text, rather than refuse it, ask for more, or find nothing to do.
_yard_complete() {
  emulate -L zsh
  [[ $1 != *[^[:print:]$'\n\t']* ]] || return 1
  {
    # An open here-document, or a final backslash, && or |, would keep the added word from a line of its own.
    functions[_yard_try]=$1$'\n_yard_end' && [[ $functions[_yard_try] == *$'\n\t'_yard_end ]]
  } always {
    TRY_BLOCK_ERROR=0
    unset 'functions[_yard_try]'
  } 2>/dev/null
}

# Runs a command of `yard exec`. What it exports lets a shell that replaces this one undo it.
_yard_run() {
  local name text=${(Q)_yard_quoted}
  _yard_undo
  if _yard_complete "$text"; then BUFFER=" $text"; else BUFFER=" eval $_yard_quoted && :"; fi
  unset _yard_quoted
  # zsh-syntax-highlighting takes minutes over a long line.
  if (( ! ${+ZSH_HIGHLIGHT_MAXLENGTH} )); then typeset -g ZSH_HIGHLIGHT_MAXLENGTH=500 _yard_limited=1; fi
  export YARD_NO_PAGER=1
  for name in @PAGER_VARIABLES@; do
    if (( ${(P)+name} )); then export "YARD_USER_$name=${(P)name}"; fi
    export "$name=@NO_PAGER@"
  done
  # It is too late to turn history expansion off for this line, but not to give it another character.
  typeset -g _yard_histchars=$histchars
  histchars=$'\1'${histchars#?}
  typeset -ga _yard_options=()
  for name in no_correct interactive_comments hist_ignore_space; do
    if [[ ! -o $name ]]; then _yard_options+=($name); setopt $name; fi
  done
  zle .accept-line
}

# The line has been read by now, so the command runs with the user's own options.
_yard_line_read() {
  (( ${+_yard_histchars} )) || return 0
  histchars=$_yard_histchars
  if (( ${#_yard_options[@]} )); then unsetopt "${_yard_options[@]}"; fi
  unset _yard_options _yard_histchars ${_yard_limited+_yard_limited} ${_yard_limited+ZSH_HIGHLIGHT_MAXLENGTH}
}

# A value that the command itself has set stays.
_yard_undo() {
  _yard_line_read
  (( ${+YARD_NO_PAGER} )) || return 0
  local name saved
  for name in @PAGER_VARIABLES@; do
    saved=YARD_USER_$name
    if [[ ${(P)name-} == '@NO_PAGER@' ]]; then
      if (( ${(P)+saved} )); then export "$name=${(P)saved}"; else unset $name; fi
    fi
    unset $saved
  done
  unset YARD_NO_PAGER
}

# At every prompt, because plugins make keymaps afresh.
_yard_bind() {
  local keymap
  zle -N _yard_take
  zle -N _yard_run
  for keymap in main emacs viins vicmd; do
    bindkey -M $keymap $'\e[7421~\e[200~' _yard_take $'\e[7422~\r' _yard_run
  done
}

_yard_before() {
  local code=$?
  _yard_undo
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
  local keys=0
  if [[ -o zle ]] && _yard_bind 2>/dev/null; then keys=1; fi
  # The hook has run, so the spare event is not needed. It would reset $? and $pipestatus.
  local spare=${zsh_scheduled_events[(I)*:_yard_after]}
  if (( spare )); then sched -$spare; fi
  # /etc/zprofile may have replaced PATH.
  if (( ! ${+_yard_started} )) && [[ -n $YARD_BIN_DIR ]] && ! whence -p yard >/dev/null; then path+=($YARD_BIN_DIR); fi
  typeset -g _yard_started=1
  builtin printf '\e]7;file://%s%s\a\e]133;A;%s;shell=zsh;keys=%s\a' \
    "$HOST" "${${PWD//\%/%25}//[[:cntrl:]]/?}" "$_yard_tag" $keys >/dev/tty
  if (( ${+plain} )); then builtin printf '\e]133;B;%s\a' "$_yard_tag" >/dev/tty; fi
  if [[ -n $YARD_COMPOSE_NAME ]]; then
    _yard_scope
    chpwd_functions=(_yard_scope ${chpwd_functions:#_yard_scope})
  fi
  precmd_functions=(_yard_before ${precmd_functions:#_yard_(before|after)} _yard_after)
  preexec_functions=(_yard_line_read ${preexec_functions:#_yard_(line_read|begin)} _yard_begin)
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

if (( ! $# )) && [[ -r ${ZDOTDIR-$HOME}/.zshenv ]]; then builtin source "${ZDOTDIR-$HOME}/.zshenv"; fi
