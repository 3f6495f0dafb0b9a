name: kubeproof
description: Runs kubeproof, writes the job's summary and annotates the failures, worst first.
inputs:
  args:
    description: The words after `kubeproof`. Quotes group words as in a shell, and nothing is expanded.
    default: run --config kubeproof.yaml --require-all
  executable:
    description: The path of a kubeproof that is already there. Without it, the action builds its own with npm.
    default: ''
  sudo:
    description: Whether to run as root, which block volumes need, and namespaces too on Ubuntu 24.04.
    default: 'true'
  working-directory:
    description: The folder to run in.
    default: .
runs:
  using: composite
  steps:
    # An input reaches the script only as a variable. Written into `run`, it would be read as code.
    - shell: bash
      run: exec bash "$GITHUB_ACTION_PATH/scripts/action.sh"
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_EXECUTABLE: ${{ inputs.executable }}
        INPUT_SUDO: ${{ inputs.sudo }}
