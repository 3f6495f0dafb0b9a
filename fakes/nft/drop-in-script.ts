import { quoteCommand } from '../../harness/support/shell-words.js';

/** The ways to name an input that only the caller can open. */
export const CALLERS_STREAM = /^(-\w*f|--file=)?(-|\/dev\/stdin|\/dev\/fd\/\d+|\/proc\/self\/fd\/\d+)$/;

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
for word; do
  case $word in
    - | -f- | -[!-]*f- | --file=- | */dev/stdin) cat > "$call/input" ;;
    /dev/fd/* | /proc/self/fd/*) cat "$word" > "$call/input" ;;
  esac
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
