name: nh gate
description: Checks a pull request for secrets and weakened tests, has a model review it, and keeps one comment up to date.
inputs:
  credential:
    description: An Anthropic API key, or a Claude Code OAuth token.
    required: true
  credential_mode:
    description: auto (from the credential's prefix), api_key or oauth.
    default: auto
  github_token:
    description: Needs permission to write pull requests.
    default: ${{ github.token }}
  max_files:
    description: The most changed files that the reviewer is shown. The rest are named in the comment.
    default: "50"
  fail_on_findings:
    description: Whether a failed gate fails the job.
    default: "true"
  dry_run:
    description: Review, but post no comment.
    default: "false"
runs:
  using: composite
  steps:
    # Python runs isolated and away from the checkout, so that no file of the pull request's can be imported.
    - name: Install nh
      shell: bash
      working-directory: ${{ runner.temp }}
      run: |
        python3 -I -m venv nh-gate
        nh-gate/bin/python -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
    - name: Install claude
      if: inputs.credential_mode == 'oauth' || startsWith(inputs.credential, 'sk-ant-oat')
      shell: bash
      working-directory: ${{ runner.temp }}
      run: npm install --prefix nh-claude --no-audit --no-fund @anthropic-ai/claude-code@2.1.358
    - name: Judge the pull request
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        INPUT_CREDENTIAL: ${{ inputs.credential }}
        INPUT_CREDENTIAL_MODE: ${{ inputs.credential_mode }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github_token }}
        INPUT_MAX_FILES: ${{ inputs.max_files }}
        INPUT_FAIL_ON_FINDINGS: ${{ inputs.fail_on_findings }}
        INPUT_DRY_RUN: ${{ inputs.dry_run }}
      run: PATH="$PWD/nh-claude/node_modules/.bin:$PATH" nh-gate/bin/python -I -m nh.cli.gating.action
