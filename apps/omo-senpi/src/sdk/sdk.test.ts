import { readFileSync } from "node:fs"
import { delimiter, join } from "node:path"
import { expect, onTestFinished, test } from "bun:test"
import { scratch } from "@omo-dag/engine/testing"
import * as sdk from "./sdk.js"

/** Stands in for a script cell, whose `tool.workflow` gives `{text, details}` as senpi's does. */
function cell(reply = ({ action }): object => ({ text: action, details: { kind: action, run_id: "dag_1" } })) {
  const calls = []
  globalThis.tool = { workflow: async (parameters) => (calls.push(parameters), reply(parameters)) }
  onTestFinished(() => delete globalThis.tool)
  return calls
}

test("sdk.js imports nothing", () => {
  const source = readFileSync(join(import.meta.dirname, "sdk.js"), "utf8")
  expect(new Bun.Transpiler({ loader: "js" }).scanImports(source)).toEqual([])
})

test("each function is one call of the tool, with no blank parameter", async () => {
  const calls = cell()
  const builder = sdk.define({ key: "k", workspace: "worktree" }).node({ id: "a" }).node({ id: "b" })
  const definition = { key: "k", name: "k", workspace: "worktree", nodes: [{ id: "a" }, { id: "b" }] }
  const run = await builder.start()
  expect(run).toMatchObject({ run_id: "dag_1", text: "start", details: { kind: "start" } })
  await run.done()
  await (await sdk.attach("k")).cancel("why")
  await sdk.snapshot("k")
  await sdk.retry("k")
  await sdk.retry("k", ["a"], { prompt: "Again." })
  await sdk.send("k", "a", "Hello.")
  await sdk.amend("k", builder.definition())
  expect(calls).toStrictEqual([
    { action: "start", definition },
    { action: "wait", run_id: "dag_1", detach: false },
    { action: "attach", run_id: "k" },
    { action: "cancel", run_id: "dag_1", reason: "why" },
    { action: "snapshot", run_id: "k" },
    { action: "retry", run_id: "k" },
    { action: "retry", run_id: "k", node_ids: ["a"], prompt: "Again." },
    { action: "send", run_id: "k", node_id: "a", message: "Hello." },
    { action: "amend", run_id: "k", definition },
  ])
})

test("a refusal is thrown with its code, and so is an answer that is not the tool's", async () => {
  await expect(sdk.snapshot("k")).rejects.toThrow("only in a script cell")
  cell(() => ({ details: { kind: "error", error: { code: "run_not_found", message: "No run.", node_ids: [] } } }))
  await expect(sdk.wait("k")).rejects.toMatchObject({ code: "run_not_found", message: "run_not_found: No run." })
  cell(() => ({ text: "The call was blocked.", hasError: true }))
  await expect(sdk.attach("k")).rejects.toThrow("The call was blocked.")
})

test("the library finds a definition in its three places, gives its key a suffix and fills it in", () => {
  const place = scratch()
  const saved = (key) => ({ key, nodes: [{ id: "a", prompt: "{{key}} {{date}} {{datetime}} {{other}}" }] })
  for (const name of ["listed", "project", "home"])
    place.write(`${place.env.HOME}/.omo/dags/${name}.json`, saved("home"))
  for (const name of ["listed", "project"]) place.write(`.omo/dags/${name}.json`, saved("project"))
  place.write("shelf/listed.json", saved("listed"))
  place.write("shelf/broken.json", "{")
  const script = `
    const { load, start } = await import(${JSON.stringify(join(import.meta.dirname, "library.js"))})
    globalThis.tool = { workflow: async ({ definition }) => ({ details: { kind: "started", run_id: definition.key } }) }
    const loads = [load("listed"), load("project", { suffix: '"$&' }), load("home", { suffix: "" })]
    const faults = ["none", "broken", "../shelf/listed"].map((name) => load(name).catch(({ message }) => message))
    console.log(JSON.stringify(await Promise.all([...loads, start("home", { suffix: "7" }), ...faults])))`
  const { stdout } = Bun.spawnSync([process.execPath, "-e", script], {
    cwd: place.cwd,
    env: { ...place.env, OMO_DAG_LIBRARY: ["absent", "shelf"].join(delimiter) },
  })

  const [listed, project, home, started, ...faults] = JSON.parse(stdout.toString())
  expect(listed.key).toMatch(/^listed-\d{8}-\d{6}$/)
  expect(project.nodes[0].prompt).toMatch(/^project-"\$& (\d{4}-\d\d-\d\d) \1T[\d:.]+Z \{\{other\}\}$/)
  expect([home.key, started.run_id]).toEqual(["home", "home-7"])
  expect(faults).toEqual([
    expect.stringContaining("There is no none.json in absent, shelf, .omo/dags, "),
    expect.stringContaining("shelf/broken.json cannot be used"),
    expect.stringContaining("is not the name of a saved definition"),
  ])
})
