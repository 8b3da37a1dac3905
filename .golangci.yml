version: "2"
run:
  allow-parallel-runners: true
  build-tags: [brokers]
linters:
  enable: [bodyclose, depguard, errorlint, misspell, nolintlint, revive, unconvert, unparam]
  settings:
    misspell:
      mode: restricted
      ignore-rules: [mosquitto]
    depguard:
      rules:
        results:
          files: ["${base-path}/results/**"]
          deny:
            - {pkg: github.com/tickstorm/tickstorm/scenarios, desc: results imports no other folder}
            - {pkg: github.com/tickstorm/tickstorm/synth, desc: results imports no other folder}
            - {pkg: github.com/tickstorm/tickstorm/bench, desc: results imports no other folder}
        scenarios:
          files: ["${base-path}/scenarios/**"]
          deny:
            - {pkg: github.com/tickstorm/tickstorm/synth, desc: scenarios imports only results}
            - {pkg: github.com/tickstorm/tickstorm/bench, desc: scenarios imports only results}
        synth:
          files: ["${base-path}/synth/**"]
          deny:
            - {pkg: github.com/tickstorm/tickstorm/bench, desc: synth imports only scenarios and results}
        pure-feed:
          files: ["${base-path}/synth/**", "!$test"]
          deny:
            - {pkg: os, desc: a feed opens no file}
            - {pkg: net, desc: a feed opens no socket}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
