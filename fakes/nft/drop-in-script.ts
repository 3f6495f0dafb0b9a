import { quoteCommand } from '../../harness/support/shell-words.js';

/**
 * The `nft` that a component finds on its PATH. It is a shell script because Node takes ten times as long to start.
 * It leaves its call in a folder, names that folder on the `requests` pipe, and waits for the exit status.
 */
export function dropInScript(folder: string, serverPid: number): string {
  return `#!/bin/sh
PATH=$PATH:/usr/bin:/bin
folder=${quoteCommand([folder])}
[ -d /proc/${serverPid} ] || { echo 'nft: the kubeproof behind this stand-in has ended' >&2; exit 3; }
call=$(mktemp -d "$folder/calls/XXXXXXXX") && mkfifo "$call/status" || exit 3
printf '%s\\0' "$PWD" "$@" > "$call/words"
flag=
for word; do
  case $flag$word in
    -*f- | -*f/dev/stdin | --file- | --file=- | --file*/dev/stdin) cat > "$call/input" ;;
    -*f/dev/fd/* | -*f/proc/self/fd/* | --file*/fd/*) cat "/\${word#*/}" > "$call/input" ;;
  esac
  case $word in -f | -[!-]*f | --file) flag=$word ;; *) flag= ;; esac
done
exec 9<> "$call/status"
echo "\${call##*/}" > "$folder/requests"
read -r status <&9
[ -s "$call/stdout" ] && cat "$call/stdout"
[ -s "$call/stderr" ] && cat "$call/stderr" >&2
rm -r "$call"
exit "$status"
`;
}
