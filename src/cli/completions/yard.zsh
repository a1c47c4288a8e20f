#compdef yard
_yard() {
  local line value
  local -a found
  for line in ${(f)"$(yard __complete -- "${(@Q)words[2,CURRENT]}" 2>/dev/null)"}; do
    value=${line%%$'\t'*}
    found+=("${${value//\\/\\\\}//:/\\:}:${line#*$'\t'}")
  done
  if (( $#found )); then _describe yard found; else _files; fi
}
if [[ $funcstack[1] == _yard ]]; then _yard "$@"; else compdef _yard yard; fi
