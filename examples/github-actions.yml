# Checks a spec and the code that follows it. Replace the paths and commands with your own,
# and delete the shards that you do not need, here and in the last job.
name: lockstep
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
env:
  # `--test` needs the release that your go.mod has, so put that version here.
  LOCKSTEP: github.com/lockstep/lockstep/cmd/lockstep@latest

jobs:
  check:
    name: ${{ matrix.shard }}
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        # One command that writes a report to a shard, so that no failure keeps another check from running.
        include:
          - shard: model
            run: lockstep check spec/Cache.tla --report out/report
          - shard: test # a driver in Go
            run: go test -C harness -lockstep.out="$PWD/out" -lockstep.report="$PWD/out/report"
          - shard: safeguards
            run: lockstep audit --test harness:TestCache --report out/report
          - shard: conform # a driver in another language
            run: lockstep conform spec/Cache.tla --driver "python3 driver.py" --report out/report
          - shard: validate
            run: |
              ./integration-test > run.jsonl
              lockstep validate spec/Cache.tla run.jsonl --report out/report
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-go@v6
        with: {go-version: stable, cache-dependency-path: "**/go.sum"}
      - run: go install "$LOCKSTEP"
      - run: ${{ matrix.run }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: out # the report, and the files of any failure

  audit: # what does this pull request fix, and what does it break?
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0 # the audit checks out the merge base, which a shallow clone lacks
      - uses: actions/setup-go@v6
        with: {go-version: stable, cache-dependency-path: "**/go.sum"}
      - run: go install "$LOCKSTEP"
      - run: lockstep audit --test harness:TestCache --rev HEAD --base "origin/$GITHUB_BASE_REF" --report out/report
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with: {name: shard-audit, path: out}

  report:
    needs: [check, audit]
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/setup-go@v6
        with: {go-version: stable, cache: false}
      - run: go install "$LOCKSTEP"
      - uses: actions/download-artifact@v8
        with: {pattern: shard-*}
      # Each shard is named, since a wildcard would pass over one that wrote nothing.
      - run: >-
          lockstep report --report report
          shard-{model,test,safeguards,conform,validate}/report
          ${{ github.event_name == 'pull_request' && 'shard-audit/report' || '' }}
      - run: cat report/summary.md >> "$GITHUB_STEP_SUMMARY"
        if: ${{ !cancelled() }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with: {name: report, path: report}
