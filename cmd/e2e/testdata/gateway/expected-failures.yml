# The gateway passes on no sampling, elicitation or logging. The suite fails if one of these passes.
server:
  - tools-call-sampling
  - tools-call-elicitation
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
  - tools-call-with-logging
