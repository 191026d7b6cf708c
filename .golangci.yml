version: "2"
linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    depguard: # imports run one way; see docs/architecture.md
      rules:
        registry:
          files: ["**/registry/**"]
          deny:
            - {pkg: github.com/toolrack/toolrack/api, desc: the registry knows no route}
            - {pkg: github.com/toolrack/toolrack/panel, desc: the registry knows no route}
            - {pkg: github.com/labstack/echo, desc: the registry knows no route}
            - {pkg: github.com/golang-jwt/jwt, desc: the registry knows no token}
        registry-internals:
          files: ["**/registry/internal/**"]
          deny:
            - {pkg: github.com/toolrack/toolrack/registry$, desc: the facade imports its parts}
        shared:
          files: ["**/internal/{accept,chain,corpus,errcode,jsontree,mcpwire,oauthclient,pattern,presence,private,relay,requestinfo,sendqueue}/**"]
          deny:
            - {pkg: github.com/toolrack/toolrack/registry, desc: every layer imports these packages}
            - {pkg: github.com/toolrack/toolrack/api, desc: every layer imports these packages}
        one-json-model:
          files: ["**/registry/**", "**/api/**", "**/cmd/toolrack/**", "!$test"]
          deny:
            - {pkg: github.com/tidwall/gjson, desc: "it reads the first of duplicate keys; use internal/jsontree"}
        api:
          files: ["**/api/**", "!$test"]
          deny:
            - {pkg: github.com/toolrack/toolrack/panel, desc: the program hands the panel to the API}
        panel:
          files: ["**/panel/**", "!$test"]
          deny:
            - {pkg: github.com/toolrack/toolrack/api, desc: the panel reaches Toolrack over HTTP alone}
            - {pkg: github.com/toolrack/toolrack/registry, desc: the panel reaches Toolrack over HTTP alone}
            - {pkg: github.com/toolrack/toolrack/internal/private, desc: the panel reaches Toolrack over HTTP alone}
  exclusions:
    presets:
      - std-error-handling
      - common-false-positives
formatters:
  enable:
    - gofmt
    - goimports
