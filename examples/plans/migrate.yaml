# A migration fanned out over modules. One agent finds them, one for each ports it, and all land on dag/migrate.
goal: Replace the deprecated `request` package with the built-in `fetch`.
workspace: worktree
setup: [npm install --no-package-lock]
protect: ["test/**"]
defaults: { subagent_type: implementer }
nodes:
  - id: survey
    subagent_type: scout
    prompt: List the source files that use the `request` package.
    output:
      type: object
      required: [files]
      properties: { files: { type: array, items: { type: string } } }

  - id: port
    dependsOn: [survey]
    forEach: nodes.survey.output.files
    prompt: Port {{item}} to `fetch`, and keep its behaviour.
    writes: ["{{item}}"]
    checks:
      - [node, --check, "{{item}}"]
      - [sh, -c, '! grep -E "(require\(|from ).request.\)?" "$DAG_ITEM"']
finalChecks: [npm test]
