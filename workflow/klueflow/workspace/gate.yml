# Fails a pull request whose scores are worse than its base's, or stale, and posts the reasons.
# It trains nothing: run the pipeline, `dvc push` and commit before you open the pull request.
name: klueflow gate

on: pull_request

permissions:
  contents: read
  pull-requests: write

defaults:
  run:
    shell: bash

jobs:
  gate:
    runs-on: ubuntu-latest
    env:
      BASE: ${{ github.event.pull_request.base.sha }}
      # The workspace's own copy of klueflow runs, so only its libraries are installed.
      PYTHONPATH: workflow
      # Give DVC your remote's credentials here. For S3:
      # AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
      # AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}
    steps:
      - uses: actions/checkout@v4

      - uses: actions/setup-python@v5
        with:
          python-version: "PYTHON_VERSION"
          cache: pip
          cache-dependency-path: .github/klueflow-requirements.txt

      - name: Install the libraries
        run: python -m pip install --quiet --requirement .github/klueflow-requirements.txt

      - name: Fetch the base
        run: git fetch --no-tags --depth=1 origin "$BASE"

      # No weights. The gate fetches whatever else it needs, and fails if it cannot check a change.
      - name: Pull the gold and the predictions
        run: |
          if ! python -m dvc config core.remote > /dev/null 2>&1; then
            echo "::warning::DVC has no default remote, so no change can be tested against chance"
          elif ! python -m dvc pull gold predict answers; then
            echo "::warning::The remote lacks some results. Run dvc push."
          fi

      - name: Gate
        run: python -m klueflow gate "$BASE" | tee "$RUNNER_TEMP/gate.md"

      - name: Post the result
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.number }}
        run: |
          if [ ! -s "$RUNNER_TEMP/gate.md" ]; then
            echo "## klueflow gate could not run: see the job's log" > "$RUNNER_TEMP/gate.md"
          fi
          cat "$RUNNER_TEMP/gate.md" >> "$GITHUB_STEP_SUMMARY"
          gh pr comment "$PULL_REQUEST" --body-file "$RUNNER_TEMP/gate.md" --edit-last --create-if-none \
            || echo "::warning::No comment was posted, as happens for a fork. See the job's summary."
