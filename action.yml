name: runproof
description: Gate a pull request on its benchmarks, or measure a night and keep its history
inputs:
  mode:
    description: "`compare`, `run`, `join` or `acknowledge`. By default `compare` for a pull request, and `run` otherwise"
    default: ""
  base:
    description: The revision that `compare` judges against. By default, the base of the pull request or merge queue
    default: ""
  folder:
    description: The folder of runproof.toml
    default: .
  shard:
    description: I/N, to `run` one shard. A later job with the mode `join` makes the night whole
    default: ""
  arguments:
    description: More arguments for `compare`, `run` or `acknowledge`, separated by spaces or newlines, without quoting
    default: ""
  name:
    description: Keeps the stores and artifacts of several suites in one repository apart
    default: runproof
  keep:
    description: How many runs keep their evidence in the carried store. All keep their summaries
    default: "30"
  program:
    description: The path of an installed runproof. By default it is built with cargo, and cached
    default: ""
  note:
    description: Why the mode `acknowledge` accepts the latest night
    default: ""
  new-history:
    description: "`true` lets a night start from an empty store, although the workflow has passed before"
    default: "false"
  comment:
    description: "`false` leaves no comment on the pull request"
    default: "true"
  token:
    description: Looks up the workflow's earlier runs, and writes the comment. No benchmark sees it
    default: ${{ github.token }}
outputs:
  evidence:
    description: The folder of this job's runs and reports
    value: ${{ steps.prepare.outputs.evidence }}
runs:
  using: composite
  steps:
    - id: prepare
      shell: bash
      run: exec "$GITHUB_ACTION_PATH/recipes/action/step.sh" prepare
      env:
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_FOLDER: ${{ inputs.folder }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_NAME: ${{ inputs.name }}
        INPUT_KEEP: ${{ inputs.keep }}
        INPUT_PROGRAM: ${{ inputs.program }}
        INPUT_NOTE: ${{ inputs.note }}
        INPUT_NEW_HISTORY: ${{ inputs.new-history }}
        INPUT_COMMENT: ${{ inputs.comment }}
    - id: program
      if: inputs.program == ''
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/runproof/program
        key: ${{ steps.prepare.outputs.program-key }}
    - if: inputs.program == '' && steps.program.outputs.cache-hit != 'true'
      shell: bash
      run: exec "$GITHUB_ACTION_PATH/recipes/action/step.sh" build
    # Saved at once, or a gate that fails would build it again each time.
    - if: inputs.program == '' && steps.program.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/runproof/program
        key: ${{ steps.prepare.outputs.program-key }}
    - if: steps.prepare.outputs.mode != 'compare'
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.prepare.outputs.store }}
        key: ${{ inputs.name }}/store/${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ inputs.name }}/store/
    - if: steps.prepare.outputs.mode != 'compare'
      shell: bash
      run: exec "$GITHUB_ACTION_PATH/recipes/action/step.sh" check_store
      env:
        INPUT_TOKEN: ${{ inputs.token }}
    - if: steps.prepare.outputs.mode == 'join'
      uses: actions/download-artifact@v8
      with:
        pattern: ${{ inputs.name }}-shard-*
        path: ${{ steps.prepare.outputs.shards }}
    # A cancellation signals only the step's first process, which `exec` makes runproof itself.
    - id: measure
      shell: bash
      run: exec "$GITHUB_ACTION_PATH/recipes/action/step.sh" measure
    - id: collect
      if: always() && steps.measure.outputs.started == 'true'
      shell: bash
      run: exec "$GITHUB_ACTION_PATH/recipes/action/step.sh" collect
    - if: always() && steps.measure.outputs.started == 'true' && steps.prepare.outputs.mode == 'compare'
      shell: bash
      run: exec "$GITHUB_ACTION_PATH/recipes/action/step.sh" comment
      env:
        INPUT_TOKEN: ${{ inputs.token }}
    - if: always() && steps.measure.outputs.started == 'true'
      uses: actions/upload-artifact@v7
      with:
        name: ${{ steps.prepare.outputs.artifact }}
        path: ${{ steps.prepare.outputs.evidence }}
        include-hidden-files: true
    - if: always() && steps.collect.outputs.carry == 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.prepare.outputs.store }}
        key: ${{ inputs.name }}/store/${{ github.run_id }}-${{ github.run_attempt }}
