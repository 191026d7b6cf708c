profiles:
  reviewer:
    include: [read, grep, save]
    readOnly: true
