# Checks a spec and the code that follows it. Replace the paths and commands with your own.
name: lockstep
on: [push, pull_request]
permissions:
  contents: read
env:
  LOCKSTEP: github.com/lockstep/lockstep/cmd/lockstep@latest # pin a commit for repeatable runs

jobs:
  check:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        include:
          - shard: conform
            run: |
              lockstep check spec/Cache.tla
              lockstep conform spec/Cache.tla --driver "python3 driver.py" --report out/report
          - shard: validate
            run: |
              ./integration-test > run.jsonl
              lockstep validate spec/Cache.tla run.jsonl --report out/report
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with: {go-version: stable}
      - run: go install "$LOCKSTEP"
      - run: ${{ matrix.run }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: out # the report, and the trace of any divergence

  report:
    needs: check
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/setup-go@v5
        with: {go-version: stable, cache: false}
      - run: go install "$LOCKSTEP"
      - uses: actions/download-artifact@v4
        with: {pattern: shard-*}
      # Each shard is named, since a wildcard would pass over one that wrote nothing.
      - run: lockstep report shard-conform/report shard-validate/report --report report
      - run: cat report/summary.md >> "$GITHUB_STEP_SUMMARY"
        if: ${{ !cancelled() }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with: {name: report, path: report}
