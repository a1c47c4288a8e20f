# yard's shell marks (OSC 133) for bash.
# A login shell ignores --rcfile, so bash is started with --posix, where it reads $ENV instead of its own start-up
# files. This file leaves POSIX mode and then reads those files just as a login shell does.
# A shell that is already running reads this file with the secret as its argument.

if (($#)); then
  _yard_tag="yard=$1"
else
  _yard_tag="yard=$YARD_MARK"
  if [[ -n ${YARD_USER_ENV+set} ]]; then ENV=$YARD_USER_ENV; else unset ENV; fi
  unset YARD_MARK YARD_USER_ENV
  set +o posix
  shopt -u inherit_errexit 2>/dev/null
  [[ ${HISTFILE-} == */.sh_history ]] && HISTFILE=$HOME/.bash_history

  [[ -r /etc/profile ]] && . /etc/profile
  for _yard_file in ~/.bash_profile ~/.bash_login ~/.profile; do
    if [[ -r $_yard_file ]]; then
      . "$_yard_file"
      break
    fi
  done
  unset _yard_file
fi

# /etc/profile may have replaced PATH.
if [[ -n ${YARD_BIN_DIR-} ]] && ! command -v yard >/dev/null; then PATH=$PATH:$YARD_BIN_DIR; fi

# A worktree's Compose project name must not follow the shell into another project. A name set by the user stays.
_yard_scope() {
  [[ -n ${YARD_COMPOSE_NAME-} ]] || return 0
  if [[ $(builtin pwd -P 2>/dev/null)/ == "${YARD_WORKTREE_DIR-}"/* ]]; then
    export COMPOSE_PROJECT_NAME=${COMPOSE_PROJECT_NAME-$YARD_COMPOSE_NAME}
  elif [[ ${COMPOSE_PROJECT_NAME-} == "$YARD_COMPOSE_NAME" ]]; then
    unset COMPOSE_PROJECT_NAME
  fi
}

# bash has no hook for a change of directory. Where the user has wrapped these already, the next prompt catches up.
if [[ -n ${YARD_COMPOSE_NAME-} ]]; then
  declare -F cd >/dev/null || function cd { builtin cd "$@" && _yard_scope; }
  declare -F pushd >/dev/null || function pushd { builtin pushd "$@" && _yard_scope; }
  declare -F popd >/dev/null || function popd { builtin popd "$@" && _yard_scope; }
fi

# Runs before each command of `yard exec`. What it changes is exported, so a shell that replaces this one can undo it.
# Its argument is only there to stay in $_.
_yard_prepare() {
  local name
  _yard_undo
  READLINE_LINE= READLINE_POINT=0
  export YARD_NO_PAGER=1
  for name in @PAGER_VARIABLES@; do
    if [[ -n ${!name+set} ]]; then export "YARD_USER_$name=${!name}"; fi
    export "$name=@NO_PAGER@"
  done
  [[ ${HISTCONTROL-} == *ignore[sb]* ]] || HISTCONTROL=${HISTCONTROL:+$HISTCONTROL:}ignorespace:yard
}

# A value that the command itself has set stays.
_yard_undo() {
  [[ -n ${YARD_NO_PAGER-} ]] || return 0
  local name saved
  for name in @PAGER_VARIABLES@; do
    saved=YARD_USER_$name
    if [[ ${!name-} == '@NO_PAGER@' ]]; then
      if [[ -n ${!saved+set} ]]; then export "$name=${!saved}"; else unset "$name"; fi
    fi
    unset "$saved"
  done
  unset YARD_NO_PAGER
  case ${HISTCONTROL-} in
    ignorespace:yard) unset HISTCONTROL ;;
    *ignorespace:yard*) HISTCONTROL=${HISTCONTROL/:ignorespace:yard/} ;;
  esac
}

# Key bindings outlive `unset PROMPT_COMMAND`, so a key can put the hooks back.
_yard_mend() {
  local status=$?
  [[ ${PROMPT_COMMAND[*]-} != *_yard_after* ]] || return 0
  _yard_hook
  builtin printf '\e]133;D;%s;%s\a' "$status" "$_yard_tag" >/dev/tty
}

# readline misplaces the cursor behind some prompts that wrap, so the screen cannot always tell this.
_yard_report_line() {
  [[ -n $READLINE_LINE ]] || builtin printf '\e]133;E;empty;%s\a' "$_yard_tag" >/dev/tty
}

_yard_bind() {
  local keymap
  for keymap in emacs vi-insert vi-command; do
    builtin bind -m $keymap -x '"\e[7420~": { _yard_prepare "$_"; } 2>/dev/null'
    builtin bind -m $keymap '"\e[7421~\e[200~": bracketed-paste-begin'
    builtin bind -m $keymap '"\e[7422~\r": accept-line'
    builtin bind -m $keymap -x '"\e[7423~": _yard_mend'
    builtin bind -m $keymap -x '"\e[7424~": _yard_report_line'
  done
  # In vi's command mode, readline would obey the letters of a paste and run what is left of them.
  builtin bind -m vi-command '"\e[200~": bracketed-paste-begin'
  _yard_bound=1
}

# The prompts name these variables rather than hold the marks, so that an exported PS1 gives nothing away.
_yard_b=$'\e]133;B;'$_yard_tag$'\a'
_yard_c=$'\e]133;C;'$_yard_tag$'\a'
# `&& :` keeps the status for the user's own hook without tripping `set -e`, and the redirection hides `set -x`.
# Each name has a line to itself, which is how bash-preexec tells a hook from a typed command.
_yard_first=$'{ {\n_yard_before\n} && :; } 2>/dev/null\n'
_yard_last=$'\n{\n_yard_after\n} 2>/dev/null'

# \# grows only when a command has run: an empty line or Ctrl-C finishes nothing.
_yard_finish() {
  local number='\#'
  _yard_undo
  number=${number@P}
  if [[ ${_yard_number-$number} != "$number" ]]; then builtin printf '\e]133;D;%s;%s\a' "$1" "$_yard_tag" >/dev/tty; fi
  _yard_number=$number
}

_yard_before() {
  local status=$?
  # Behind another hook, the status would be that hook's.
  if [[ ${PROMPT_COMMAND-} == "$_yard_first"* ]]; then _yard_finish "$status"; fi
  return "$status"
}

_yard_after() {
  local status=$? path=${PWD//%/%25} b='\[${_yard_b-}\]' c='${_yard_c-}' keys=0
  _yard_finish "$status"
  _yard_scope
  if [[ -o vi || -o emacs ]]; then
    keys=1
    [[ -n ${_yard_bound-} ]] || _yard_bind
  fi
  builtin printf '\e]7;file://%s%s\a\e]133;A;%s;shell=bash;keys=%s\a' \
    "${HOSTNAME-}" "${path//[[:cntrl:]]/?}" "$_yard_tag" $keys >/dev/tty
  builtin shopt -q promptvars || b="\\[$_yard_b\\]" c=$_yard_c
  # Only when needed: after a syntax error bash still points at the old PS0, and would print freed memory.
  [[ ${PS1-} == *"$b" ]] || PS1=${PS1:+${PS1//"$b"/}}$b
  [[ ${PS0-} == *"$c" ]] || PS0=${PS0:+${PS0//"$c"/}}$c
  _yard_hook
  # bash-preexec needs its own hook to come last.
  if declare -F __bp_interactive_mode >/dev/null; then __bp_interactive_mode; fi
}

# Puts yard's hooks first and last, again after anything that has changed PROMPT_COMMAND.
_yard_hook() {
  local own=${PROMPT_COMMAND-}
  [[ $own == "$_yard_first"* ]] || PROMPT_COMMAND=$_yard_first${own//"$_yard_first"/}
  if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] < 501)); then
    [[ $PROMPT_COMMAND == *"$_yard_last" ]] || PROMPT_COMMAND=${PROMPT_COMMAND//"$_yard_last"/}$_yard_last
  else
    # An element of its own survives a plain assignment, and is given the command's status.
    PROMPT_COMMAND[1000]=$_yard_last
  fi
}

# PS0 came with bash 4.4.
if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 404)); then _yard_hook; fi
