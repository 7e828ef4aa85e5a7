# Tests and release notes side by side, then a person's yes, then the tag.
nodes:
  - id: test
    run: npm test

  - id: version
    run: [node, -e, "process.stdout.write(require('./package.json').version)"]

  - id: notes
    subagent_type: pi
    prompt: Reply with short release notes for the commits since the last tag. Change no file.

  - id: go
    dependsOn: [test, version, notes]
    approval: |
      Tag v{{nodes.version.output}} with these notes?
      {{nodes.notes.output}}

  - id: tag
    dependsOn: [go]
    run: [git, tag, --annotate, "v{{nodes.version.output}}", --message, "{{nodes.notes.output}}"]
