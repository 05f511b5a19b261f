name: bughunt
description: Reports the real bugs that a pull request or push brings in.
branding:
  icon: search
  color: red

inputs:
  fail-on:
    description: The least severity that fails the step (critical, high, medium, low or never). By default the settings decide, or else high.
    required: false
    default: ""
  paths:
    description: Files, folders or globs to limit the check to, one a line.
    required: false
    default: ""
  sarif-file:
    description: Where to write a SARIF report.
    required: false
    default: ""
  json-file:
    description: Where to write a JSON report.
    required: false
    default: ""
  previous:
    description: An earlier JSON report, against which new and fixed findings are counted if the file exists.
    required: false
    default: ""
  working-directory:
    description: The folder of the checkout.
    required: false
    default: "."

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false

    # Every value reaches the shell through `env`. `-I` keeps the repository under review off Python's path.
    - name: Install bughunt
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/bughunt"
        scripts=$([ "$RUNNER_OS" = Windows ] && echo Scripts || echo bin)
        "$RUNNER_TEMP/bughunt/$scripts/python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"

    - name: Run bughunt
      shell: bash
      env:
        FAIL_ON: ${{ inputs.fail-on }}
        PATHS: ${{ inputs.paths }}
        SARIF_FILE: ${{ inputs.sarif-file }}
        JSON_FILE: ${{ inputs.json-file }}
        PREVIOUS: ${{ inputs.previous }}
        FOLDER: ${{ inputs.working-directory }}
      run: |
        scripts=$([ "$RUNNER_OS" = Windows ] && echo Scripts || echo bin)
        "$RUNNER_TEMP/bughunt/$scripts/python" -I -m bughunt -C "$FOLDER" action ${FAIL_ON:+"--fail-on=$FAIL_ON"} \
          "--paths=$PATHS" "--sarif-file=$SARIF_FILE" "--json-file=$JSON_FILE" "--previous=$PREVIOUS"
