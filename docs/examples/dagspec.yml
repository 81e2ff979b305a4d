# Copy to .github/workflows/. Set the repository variable DAGSPEC_SOURCE to what pip installs
# dagspec from, such as git+https://example.com/dagspec.git@COMMIT.
name: dagspec
on: pull_request
permissions:
  contents: read
jobs:
  specs:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The diff needs the base commit.
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install dagspec
        run: pip install "$SOURCE"
        env:
          SOURCE: ${{ vars.DAGSPEC_SOURCE }}
      - name: Check the specs and the generated files
        run: dagspec build specs --check --strict --format github
      - name: Play the tests
        run: dagspec test specs --format github
      - name: Say what the change does
        if: ${{ !cancelled() }}
        run: dagspec diff --base "$BASE" specs >> "$GITHUB_STEP_SUMMARY"
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
