#compdef @COMMAND@
# Completion of kubeproof for zsh. It asks the command at every Tab, so a saved copy stays right after an upgrade.
_kubeproof() {
  local offer
  local -a choices unfinished
  offer=$(${~words[1]} completion zsh -- "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2> /dev/null)
  if (($? == @OFFER_FILES@)); then
    compset -P '--[^=]#='
    _files
  else
    choices=(${${${${(f)offer}%$'\t'}//:/\\:}/$'\t'/:})
    unfinished=(${(M)choices:#[^:]#/:*})
    choices=(${choices:|unfinished})
    _describe kubeproof choices -- unfinished -S ''
  fi
}
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then _kubeproof; else compdef _kubeproof @COMMAND@; fi
