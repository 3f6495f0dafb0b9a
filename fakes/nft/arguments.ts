// What a command line of nft asks for.

const READS_ONLY = /^(-[a-zA-Z]*[cvVh][a-zA-Z]*|--check|--version|--help|(list|get|describe|monitor)( .*)?)$/;

/** The argument of `-f`. */
export function fileArgument(args: string[]): string | undefined {
  const flag = args.findIndex((word) => /^(-[a-zA-Z]*f|--file)$/.test(word));
  if (flag >= 0) return args[flag + 1];
  return args.map((word) => /^(?:-f|--file=)(.+)/.exec(word)?.[1]).find(Boolean);
}

export const changesRules = (args: string[]): boolean =>
  args.length > 0 && !args.some((word) => READS_ONLY.test(word));

/** The ways to name an input that only the caller can open. */
const CALLERS_STREAM = /^(-\w*f|--file=)?(\/dev\/stdin|\/dev\/fd\/\d+|\/proc\/self\/fd\/\d+)$/;

export const readingStandardInput = (args: string[]): string[] =>
  args.map((word) => word.replace(CALLERS_STREAM, '$1-'));

/** Lines of shell for the stand-in. They keep a ruleset that `-f` takes from a stream, which only the caller can read. */
export const KEEP_PIPED_RULESET = `flag=
for word; do
  case $flag$word in
    -*f- | -*f/dev/stdin | --file- | --file=- | --file*/dev/stdin) cat > "$call/input" ;;
    -*f/dev/fd/* | -*f/proc/self/fd/* | --file*/fd/*) cat "/\${word#*/}" > "$call/input" ;;
  esac
  case $word in -f | -[!-]*f | --file) flag=$word ;; *) flag= ;; esac
done`;
