# Completion of kubeproof for fish. It asks the command at every Tab, so a saved copy stays right after an upgrade.
function __kubeproof_complete
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    set -l program (string replace -r '^~' $HOME -- $words[1])
    set -e words[1]
    $program completion fish -- $words "$word" 2>/dev/null
    if test $status = @OFFER_FILES@
        # Fish offers files for a command that it does not know.
        complete --do-complete "__kubeproof_unknown $word"
    end
end
complete --command @COMMAND@ --no-files --arguments '(__kubeproof_complete)'
