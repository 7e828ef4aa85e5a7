# One agent implements, and another reviews. Work that fails its check or its review goes back for correction.
workspace: worktree
agents:
  author: { driver: pi }
nodes:
  - id: retry
    subagent_type: author
    prompt: Make src/upload.js retry a failed upload three times, with back-off. Add a test.
    attempts: 3
    checks: [npm test]
    judgment:
      subagent_type: claude
      criterion: A failed upload is retried, and no upload can be stored twice.
