# Completion of kubeproof for bash. It asks the command at every Tab, so a saved copy stays right after an upgrade.
_kubeproof() {
  local line=${COMP_LINE:0:COMP_POINT} words offer word
  read -ra words <<< "$line"
  [[ $line == *[[:space:]] ]] && words+=('')
  COMPREPLY=()
  offer=$("${1/#\~/$HOME}" completion bash -- "${words[@]:1}" 2> /dev/null)
  if (($? == @OFFER_FILES@)); then
    compopt -o default
  elif [[ $offer ]]; then
    # Bash replaces only what follows the last = or :, and passes that as $2.
    local kept=${words[${#words[@]} - 1]%"$2"}
    while IFS=$'\t' read -r word _; do COMPREPLY+=("${word#"$kept"}"); done <<< "$offer"
    [[ ${COMPREPLY[0]} == */ ]] && compopt -o nospace
  fi
  return 0
}
complete -F _kubeproof @COMMAND@
