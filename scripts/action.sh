#!/usr/bin/env bash
# The one step of action.yml. It needs no Node where an executable is given.
set -euo pipefail

# No message repeats an input, since the runner obeys what a step prints.
refuse() {
  echo "::error title=kubeproof::$1"
  exit 2
}

# xargs splits at spaces and honours quotes, and expands nothing.
mapfile -d '' words < <(xargs -r printf '%s\0' <<< "$INPUT_ARGS" 2> /dev/null)
wait $! || refuse 'The input args has a quote that is not closed on its line.'
((${#words[@]} > 0)) || refuse 'The input args is empty. Give a command, such as: run --config kubeproof.yaml'
[[ $INPUT_SUDO =~ ^(true|false)$ ]] || refuse 'The input sudo must be true or false.'

if [[ $INPUT_EXECUTABLE ]]; then
  program=$(type -P -- "$INPUT_EXECUTABLE" || true)
  [[ -x $program ]] ||
    refuse 'The input executable names no program. Give a path such as ./kubeproof, and set its mode with chmod +x.'
else
  program=$GITHUB_ACTION_PATH/dist/cli/main.js
  # The build writes this file last. A job may use the action more than once.
  if [[ ! -x $program ]]; then
    type npm &> /dev/null || refuse 'This runner has no npm. Set up Node first, or give the input executable.'
    (cd "$GITHUB_ACTION_PATH" && npm ci --include=dev --ignore-scripts --no-audit --no-fund && npm run build)
  fi
fi

as_root=()
if [[ $INPUT_SUDO == true && $EUID != 0 ]]; then
  # sudo replaces PATH, where earlier steps have put Node and the target's tools.
  as_root=(sudo --non-interactive --preserve-env --set-home env "PATH=$PATH")
fi

exec "${as_root[@]}" "$program" "${words[0]}" --github "${words[@]:1}"
