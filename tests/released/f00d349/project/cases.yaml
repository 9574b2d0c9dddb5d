cases:
  - task: the kiln stays cold after a power cut
    expect: [relay]
  - paths: [db/001.sql]
    expect: [migrations]
