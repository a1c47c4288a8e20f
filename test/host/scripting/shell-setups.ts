/** Start-up files as people have them. Under each, the prompt is two lines and ends in `own:` and the last status. */

const PLAIN = {
  bash: `export FROM=profile; PS1='two\\nown:$? '; PROMPT_COMMAND='LAST=$?; echo hook'; alias hi='echo hello'`,
  zsh: `PS1=$'two\\nown:%? '; RPS1=right; hook() { echo hook }; precmd_functions=(hook); alias hi='echo hello'
    HISTFILE=~/.zsh_history SAVEHIST=100 HISTSIZE=100`,
  fish: `set -g FROM profile; alias hi 'echo hello'
    function fish_prompt; printf 'two\\nown:%s ' $status; end
    function fish_right_prompt; echo right; end`,
};

const MEDDLING = {
  bash: `set -o vi
    for keymap in vi-insert vi-command; do bind -m $keymap '"~": "meddled"'; done`,
  zsh: `autoload -Uz url-quote-magic bracketed-paste-magic add-zle-hook-widget
    zle -N self-insert url-quote-magic; zle -N bracketed-paste bracketed-paste-magic
    bindkey -v; KEYTIMEOUT=1; setopt correct
    source /usr/share/zsh-autosuggestions/zsh-autosuggestions.zsh
    source /usr/share/zsh-syntax-highlighting/zsh-syntax-highlighting.zsh`,
  fish: `set -g fish_key_bindings fish_vi_key_bindings; function fish_mode_prompt; end
    abbr -a pwd 'echo meddled'; abbr -a --position anywhere false meddled`,
};

const STARSHIP = {
  bash: `eval "$(starship init bash)"; eval "$(direnv hook bash)"`,
  zsh: `eval "$(starship init zsh)"; eval "$(direnv hook zsh)"`,
  fish: "starship init fish | source; direnv hook fish | source",
};

/** `more` is added to each shell's last start-up file. */
export function startUpFiles(more = {}) {
  const own = (shell) => `${PLAIN[shell]}\n${more[shell] ?? ""}\n`;
  return {
    ".bash_profile": "source ~/.bashrc",
    ".bashrc": own("bash"),
    ".zshenv": "FROM=pro",
    ".zprofile": "FROM+=file",
    ".zshrc": own("zsh"),
    ".config/fish/config.fish": own("fish"),
    ".config/starship.toml": `format = "two\\nown:$status "
      right_format = "$time"
      status = { disabled = false, format = "$status", success_symbol = " " }
      time = { disabled = false }`,
  };
}

/** Debian's /etc/profile replaces PATH. */
const starshipFolder = () => Bun.which("starship")?.replace(/\/starship$/, "");

export const SETUPS = {
  "its own prompt and hooks": startUpFiles(),
  "vi mode, macros, paste widgets, suggestions, highlighting or abbreviations": startUpFiles(MEDDLING),
  "starship and direnv": startUpFiles({ ...STARSHIP, bash: `PATH=$PATH:'${starshipFolder()}'; ${STARSHIP.bash}` }),
};
