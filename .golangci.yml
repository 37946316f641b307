version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        libraries-stand-alone:
          files: ["**/impl/**", "!$test"]
          deny:
            - pkg: github.com/lockstep/lockstep/model
              desc: a library imports nothing from model/
            - pkg: github.com/lockstep/lockstep/checker
              desc: a library imports nothing from checker/
  exclusions:
    presets:
      - std-error-handling
    rules:
      # These are inputs for lockstep explore, and are odd or wrong on purpose.
      - path: testdata/explore/
        linters: [errcheck, errorlint, ineffassign, staticcheck, wastedassign]

formatters:
  enable:
    - gofmt
