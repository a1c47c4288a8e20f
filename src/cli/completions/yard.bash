_yard() {
  local word words
  COMPREPLY=()
  # read undoes backslashes and expands nothing. The dot keeps an empty last word.
  read -a words <<< "${COMP_LINE:0:COMP_POINT}."
  words[${#words[@]}-1]=${words[${#words[@]}-1]%.}
  while IFS=$'\t' read -r word _; do
    printf -v word %q "$word"
    COMPREPLY+=("$word")
  done < <(yard __complete -- "${words[@]:1}" 2>/dev/null)
}
complete -o default -F _yard yard
