import { afterAll, beforeAll, describe, expect, test } from "bun:test"
import { once } from "node:events"
import { readFileSync, writeFileSync } from "node:fs"
import { connect, createServer } from "node:net"
import { gated, project, sh, statesOf, until } from "../testing/project.ts"
import { after, agent, check, repository } from "../testing/repository.ts"
import { CHROMIUM, launchChromium } from "./testing/chromium.ts"
import { startUi } from "./testing/ui.ts"

const isSkipped = !CHROMIUM && !process.env.DAG_TEST_NEEDS_BROWSER
if (isSkipped) console.warn("The tests of the web page are skipped: there is no `chromium` on PATH.")

const NODE = { runtime: "node" }
const PATIENCE_MS = 60_000

let browser
/** A new one is slow to start, and each test has an origin of its own anyway. */
let profile

/** Opens the page. The test fails if it throws, breaks its content policy or asks anything of another server. */
async function visit(place, url, context = profile) {
  const page = await context.newPage()
  page.setDefaultTimeout(PATIENCE_MS)
  const faults = []
  page.on("pageerror", (error) => faults.push(error.message))
  page.on(
    "console",
    (line) => /^(Failed to load resource|WebSocket connection)/.test(line.text()) || faults.push(line.text()),
  )
  page.on("request", (request) => request.url().startsWith(`${new URL(url).origin}/`) || faults.push(request.url()))
  place.defer(async () => {
    await page.close()
    expect(faults).toEqual([])
  })
  await page.goto(url)
  const panel = page.getByRole("complementary")
  return {
    page,
    panel,
    card: (id) => page.locator(`[data-node="${id}"]`),
    shows: (id, state) => page.locator(`[data-node="${id}"]`).getByText(state, { exact: true }).waitFor(),
    says: (text, within = page) => within.getByText(text).first().waitFor(),
    press: (name, within = page) => within.getByRole("button", { name, exact: true }).click(),
    follow: (name, within = page) => within.getByRole("link", { name, exact: true }).click(),
  }
}

const visitRun = async (place) => visit(place, (await startUi(place, "plan")).url)

/** A forwarded port whose connections the test can cut, or stall without a word. */
async function tunnel(place, port) {
  const sockets = new Set()
  const server = createServer((near) => {
    if (!port) return void near.destroy()
    const far = connect(Number(port), "127.0.0.1")
    for (const socket of [near, far]) sockets.add(socket.on("error", () => {}))
    near.pipe(far).pipe(near)
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  const cut = () => ((port = undefined), sockets.forEach((socket) => socket.destroy()))
  place.defer(() => (cut(), server.close()))
  const stall = () => ((port = undefined), sockets.forEach((socket) => socket.unpipe()))
  return { port: server.address().port, cut, stall, mend: (to) => (port = to) }
}

describe.skipIf(isSkipped)("in Chromium", () => {
  beforeAll(async () => {
    browser = await launchChromium()
    profile = await browser.newContext({ viewport: { width: 1200, height: 800 } })
  })
  afterAll(() => browser?.close())

  test("a live run is followed from an empty list to its end, by way of a retry and an approval", async () => {
    const place = project(NODE)
    const { page, panel, card, shows, says, press } = await visit(place, (await startUi(place)).url)
    await says("This project has no runs yet")
    const ship = { id: "ship", dependsOn: ["flaky"], approval: "Ship it?" }
    const each = { ...sh("each", "true", "first"), forEach: ["north", "south"] }
    await place.dag("run", place.plan([gated("first"), gated("flaky", "first"), each, ship]), "--detach")
    await page.getByRole("link", { name: "plan" }).click()
    await shows("first", "running")
    await shows("flaky", "pending")

    place.open("flaky", "echo the disk is full >&2; exit 3")
    place.open("first")
    await shows("each[1]", "completed")
    await says("south", card("each[1]"))
    await shows("flaky", "failed")
    await shows("ship", "skipped")
    await says("Failed: 4 of 6 nodes completed")
    await says(/^dag retry dag_\w+ flaky$/)
    await card("ship").click()
    await says(/flaky failed.*the disk is full/s, panel)

    place.open("flaky")
    await press("Retry", page.getByRole("region", { name: "Needs you" }))
    await shows("ship", "blocked")
    await panel.getByLabel("Note").fill("Go ahead.")
    await press("Approve")
    await says("Completed: all 6 nodes completed")
    expect((await place.dag("output", "plan", "ship")).stdout).toBe("Go ahead.")
    expect(place.launchedIds()).toEqual(["first", "flaky", "flaky"])
  })

  test("a run is paused, resumed and cancelled, and an approval rejected", async () => {
    const place = project(NODE)
    const talker = { id: "talker", prompt: "Wait.", subagent_type: "mute" }
    const agents = { mute: { command: "sh", args: gated("talker").run.slice(1) } }
    await place.dag(
      "run",
      place.plan([gated("a"), gated("b", "a"), talker, { id: "ask", approval: "May I?" }], { agents }),
      "--detach",
    )
    const { panel, card, shows, says, press } = await visitRun(place)

    await Promise.all([place.launched("a"), place.launched("talker")])
    await press("Pause")
    await says("Paused (on request)")
    place.open("a")
    await shows("a", "completed")
    expect(place.launchedIds()).not.toContain("b")
    await press("Resume")
    await shows("b", "running")
    await press("Reject")
    await shows("ask", "failed")

    await card("talker").click()
    await says("Live transcript", panel)
    expect(await panel.getByLabel("Message").count()).toBe(0)
    await press("Cancel node")
    await press("Cancel the node")
    await shows("talker", "cancelled")
    await press("Cancel")
    await press("Cancel the run")
    await says("Cancelled: 1 of 4 nodes completed")
    expect(statesOf(await place.json("status", "plan"))).toEqual({
      a: "completed",
      b: "cancelled",
      talker: "cancelled",
      ask: "failed",
    })
  })

  test("a double click answers one question only, and an amendment redraws the graph", async () => {
    const place = project(NODE)
    const asks = ["one", "two"].map((id) => ({ id, approval: "May I?" }))
    await place.dag("run", place.plan([...asks, sh("old", "true", "two")]))
    const { page, panel, card, shows, says, press } = await visitRun(place)
    await page.getByRole("button", { name: "Approve" }).first().click()
    await shows("one", "completed")
    // The next question's button has moved under the pointer.
    await page.mouse.down({ clickCount: 2 })
    await page.mouse.up({ clickCount: 2 })
    await press("Reject")
    await says("Failed: 1 of 3 nodes completed")

    await card("old").click()
    await place.dag("amend", "plan", place.plan([sh("new", "true", "one"), ...asks]))
    await shows("new", "completed")
    await says("The run has no such node.", panel)
    expect(await card("old").count()).toBe(0)
  })

  test("a Pi agent's transcript is live, a message steers it, and a spent budget is raised", async () => {
    const place = project(NODE)
    await place.pi(({ user }) =>
      user.at(-1).includes("Use tabs") || user[0].includes("Second")
        ? "Tabs it is."
        : { tool: "bash", args: { command: `until [ -e "$GATES/go.sh" ]; do sleep 0.02; done` } },
    )
    const nodes = [
      { id: "first", prompt: "Format the code." },
      { id: "second", prompt: "Second.", dependsOn: ["first"] },
    ]
    await place.dag("run", place.plan(nodes, { defaults: { subagent_type: "pi" }, budget: { usd: 0.001 } }), "--detach")
    const { page, panel, card, shows, says, press } = await visitRun(place)
    await card("first").click()
    await says("[tool] bash until", panel.getByRole("log"))
    await panel.getByLabel("Message").fill("Use tabs.")
    await press("Send")
    await until(async () => (await panel.getByLabel("Message").inputValue()) === "")
    place.open("go")
    await shows("first", "completed")
    await says("Tabs it is.", panel)
    await says("$0.0012", page.getByRole("region", { name: "Summary" }).getByRole("definition"))

    await says("Paused (its budget allows no more)")
    await panel.getByLabel("Message").fill("Too late.")
    await press("Resume")
    await page.getByLabel("Dollars").fill("0.5")
    await press("Raise and resume")
    await says("Completed: all 2 nodes completed")
    await press("Send")
    await says("cannot take a message: the run is completed", page.getByRole("alert"))
    expect(await panel.getByLabel("Message").inputValue()).toBe("Too late.")
    await panel.getByLabel("Message").fill("")
    await panel.getByLabel("Message").waitFor({ state: "detached" })
  })

  test("each attempt has its diff and its evidence, at an address that can be reloaded", async () => {
    const place = repository(undefined, NODE)
    const script = String.raw`echo "try $DAG_ATTEMPT" > answer.txt; printf 'rm\r \033]0;-rf\007ok\342\200\256\r\n' > sly`
    const checks = [check(`cat answer.txt; grep -q 2 answer.txt`)]
    const { snapshot } = await place.run([agent("guess", script, { checks })], { workspace: "worktree" })
    const { page, panel, card, says, follow } = await visitRun(place)
    await says("Accepted:")
    await says("git merge dag/plan")
    await card("guess").click()
    await says(script, panel)
    await follow("Changes")
    await says("+try 2", panel)
    await says(/^\+rm␍ ␛]0;-rf␇ok<U\+202E>$/, panel)
    await follow("Attempt 1")
    await says("+try 1", panel)
    await follow("Checks")
    await page.reload()
    await says("exit 1", panel)
    await until(async () => (await panel.locator("summary").allInnerTexts()).join().match(/^[^,]*failed$/s))

    await follow("Timeline")
    await page.getByTitle(/^Check sh -c .*exited with code 1/s).waitFor()
    expect(
      await page
        .getByRole("table")
        .getByTitle(/^Attempt/)
        .count(),
    ).toBe(2)
    await follow("Landed")
    await says(snapshot.nodes[0].commit.slice(0, 7), page.getByRole("listitem"))
    await says("+try 2")
  })

  test("markup is shown as text and escape codes are dropped, in every view", async () => {
    const markup = `<img src=x onerror="document.title='ran'"><script>document.title='ran'</script>`
    const place = repository({ plain: markup, markup: `\u001B[31m${markup}\u001B[0m\u001B]0;title\u0007\n` }, NODE)
    const agents = { script: { command: "sh", args: ["-c", "cat markup; cp plain '<b>copy'"] } }
    const loud = agent("loud", markup, { label: markup, checks: [check("cat markup; false")], attempts: 1 })
    await place.run([loud, { id: "__proto__", approval: markup }], {
      name: markup,
      goal: markup,
      workspace: "worktree",
      agents,
    })
    const { page, panel, card, says, follow } = await visitRun(place)
    const isInert = async () => {
      expect(await page.locator("main :is(img, script), h1 *").count()).toBe(0)
      expect(await page.locator("body").textContent()).not.toMatch(/\u001B|\[31m|0;title/)
      expect(await page.title()).not.toBe("ran")
    }
    await says(markup, card("loud"))
    await says(markup, card("__proto__"))
    await card("loud").click()
    for (const tab of ["Overview", "Transcript", "Output", "Changes", "Checks"]) {
      await follow(tab, panel)
      await says(markup, panel.locator(`.pane.${tab.toLowerCase()}`))
      await isInert()
    }
    for (const [view, part] of Object.entries({
      Timeline: ".lanes",
      Nodes: ".node-table",
      Landed: ".landed",
      Events: ".events",
    })) {
      await follow(view)
      await says(view === "Events" ? "node.transitioned" : markup, page.locator(part))
      await isInert()
    }
    await follow("Runs")
    await says(markup, page.getByRole("list"))
    await isInert()
  })

  test("after a break it says so, then catches up with nothing missed or doubled", async () => {
    const place = project(NODE)
    const first = sh("a", `echo before; ${after("a")}; echo after`)
    await place.dag("run", place.plan([first, gated("b", "a")]), "--detach")
    const ui = await startUi(place, "plan")
    const { port, cut, mend } = await tunnel(place, ui.port)
    const address = `${ui.url.replace(`:${ui.port}`, `:${port}`)}/events?node=a&tab=transcript`
    const { page, panel, shows, says, follow } = await visit(place, address)
    await says("before", panel)
    await says("node.task-attached")
    const seqs = async () =>
      (await page.locator(".events [role=rowgroup] .row > :first-child").allInnerTexts()).map(Number)
    const [lastSeq] = await seqs()

    cut()
    await says("Disconnected.", page.getByRole("alert"))
    place.open("a")
    place.open("b")
    await place.dag("wait", "plan")
    const asked = page.waitForRequest("**/api/history")
    mend(ui.port)
    expect((await asked).postDataJSON().sinceSeq).toBe(lastSeq)
    await says("run.completed")
    expect(await seqs()).toEqual((await place.events()).map(({ seq }) => seq).reverse())
    await says("after", panel)
    expect(await panel.getByRole("log").textContent()).toBe("before\nafter\n")
    expect(await page.getByRole("alert").count()).toBe(0)
    await follow("Graph")
    await shows("b", "completed")

    await ui.signal("SIGTERM")
    cut()
    mend((await startUi(place)).port)
    await says("Open the address that `dag ui` printed.", page.getByRole("alert"))
  })

  test("a connection that falls silent counts as a break", async () => {
    const place = project(NODE)
    await place.dag("run", place.plan([{ id: "ship", approval: "Ship?" }]))
    const ui = await startUi(place, "plan")
    const { port, cut, stall, mend } = await tunnel(place, ui.port)
    // A clock that the test controls is for a whole profile.
    const own = await browser.newContext()
    place.defer(() => own.close())
    await own.clock.install()
    const { page, shows, says } = await visit(place, ui.url.replace(`:${ui.port}`, `:${port}`), own)
    await shows("ship", "blocked")
    stall()
    await place.dag("approve", "plan", "ship")
    await page.clock.fastForward("01:00")
    await says("Disconnected.", page.getByRole("alert"))
    cut()
    mend(ui.port)
    await shows("ship", "completed")
  })

  test("a thousand nodes are searched, zoomed and walked by keyboard, and a huge transcript shows its end", async () => {
    const place = project(NODE)
    const leaves = Array.from({ length: 999 }, (_, index) => sh(`leaf-${index}`, "true", "root"))
    await place.dag("run", place.plan([sh("root", "seq 2000000; false"), ...leaves]))
    const { page, panel, card, shows, says } = await visitRun(place)
    const isInView = (id) =>
      card(id).evaluate((element) => {
        const { x, y, width, height } = element.getBoundingClientRect()
        return element.contains(document.elementFromPoint(x + width / 2, y + height / 2))
      })
    const focused = () => page.evaluate(() => document.activeElement.dataset.node)
    await shows("leaf-998", "skipped")
    expect([await isInView("root"), await isInView("leaf-998")]).toEqual([true, false])

    await page.keyboard.press("/")
    await page.keyboard.type("LEAF-997")
    await says("1 found")
    await until(() => isInView("leaf-997"))
    await page.keyboard.press("Tab")
    expect(await focused()).toBe("leaf-997")
    await page.keyboard.press("ArrowRight")
    await page.keyboard.press("Enter")
    await says("leaf-998 was skipped", panel)
    await page.keyboard.press("Escape")
    await panel.waitFor({ state: "detached" })
    expect(await focused()).toBe("leaf-998")
    await page.keyboard.press("0")
    expect([await isInView("root"), await isInView("leaf-997")]).toEqual([true, true])

    await page.keyboard.press("/")
    await page.keyboard.press("Backspace")
    await page.goto(page.url().replace("/graph", "/nodes?node=leaf-900"))
    await says("leaf-901", page.getByRole("table"))

    await page.goto(`${page.url().split("?node")[0]}?node=root&tab=transcript`)
    await says("This is only its end", panel)
    const text = await until(async () => (await panel.getByRole("log").textContent()).match(/.*\n2000000\n$/s)?.[0])
    expect(text.length).toBeLessThanOrEqual(200_000)
  })

  test("of 1,600 nodes only those near the window are in the page, and each can be reached", async () => {
    const place = project(NODE)
    const leaves = Array.from({ length: 1599 }, (_, index) => sh(`leaf-${index}`, "true", "root"))
    await place.dag("run", place.plan([{ id: "root", approval: "Go?" }, ...leaves]))
    const { page, panel, card, shows, says } = await visitRun(place)
    await shows("root", "blocked")
    expect(await page.locator(".card").count()).toBeLessThan(1500)
    await page.keyboard.press("/")
    await page.keyboard.type("leaf-1590")
    await card("leaf-1591").waitFor()
    await page.keyboard.press("Tab")
    await page.keyboard.press("0")
    await page.locator(".world .blots").waitFor()
    expect(await card("leaf-1591").count()).toBe(0)
    await page.keyboard.press("ArrowRight")
    await page.keyboard.press("Enter")
    await says("leaf-1591", panel)
  })

  test("a run whose owner died, a damaged run and a missing one each say what is the matter", async () => {
    const place = project(NODE)
    const { runId } = await place.json("run", place.plan([gated("a")]), "--detach")
    const { leaseHolderPid } = await place.reached("a", "running")
    const { page, shows, says, press, follow } = await visitRun(place)
    await shows("a", "running")
    await place.launched("a")
    process.kill(leaseHolderPid, "SIGKILL")
    await says("Paused (its owner died)")
    await page.getByRole("button", { name: "Stop now" }).waitFor()
    // Its agent works on, so its time does.
    const time = page.getByRole("definition").first()
    const frozen = await time.innerText()
    await until(async () => (await time.innerText()) !== frozen)
    place.open("a")
    await says("waits to be taken up")
    await press("Resume")
    await shows("a", "completed")
    await place.dag("wait", "plan")

    writeFileSync(
      place.journal(runId),
      readFileSync(place.journal(runId), "utf8").replace("dag.run.created", "dag.run.cremated"),
    )
    await page.reload()
    await says("This run is damaged")
    await follow("Runs")
    await says("damaged")
    await page.goto(`${page.url()}none`)
    await says("There is no such run")
  })

  test("three windows each follow a transcript, and a control still gets through", async () => {
    const place = project(NODE)
    const ids = ["a", "b", "c"]
    await place.dag("run", place.plan(ids.map((id) => sh(id, `echo ${id} is at work; ${after("go")}`))), "--detach")
    const { url } = await startUi(place, "plan")
    const windows = []
    for (const id of ids) {
      windows.push(await visit(place, `${url}?node=${id}`))
      await windows.at(-1).says(`${id} is at work`, windows.at(-1).panel.getByRole("log"))
    }
    await windows[0].press("Pause")
    await windows[2].press("Stop now")
    await windows[1].says("Paused (on request)")
    await windows[0].page.getByRole("button", { name: "Stop now" }).waitFor({ state: "detached" })
    expect(Object.values(statesOf((await place.json("wait", "plan")).snapshot))).not.toContain("running")
  })

  test("a hidden tab follows a run in its title, lets go once that rests, and is up to date when shown", async () => {
    const place = project(NODE)
    await place.dag("run", place.plan([gated("a"), { id: "ship", dependsOn: ["a"], approval: "Ship?" }]), "--detach")
    const { page, shows } = await visit(place, (await startUi(place)).url)
    const hide = (value) =>
      page.evaluate((value) => {
        Object.defineProperty(document, "hidden", { value, configurable: true })
        document.dispatchEvent(new Event("visibilitychange"))
      }, value)
    const [socket] = await Promise.all([page.waitForEvent("websocket"), page.getByRole("listitem").click()])
    await shows("a", "running")
    await hide(true)
    place.open("a")
    await until(async () => socket.isClosed() && (await page.title()) === "(1) plan: paused · dag")
    await place.dag("approve", "plan", "ship")
    await hide(false)
    await shows("ship", "completed")
  })

  test("a prompt is edited and outlasts a refusal, and work repaired by hand is verified and finalized", async () => {
    const place = repository(undefined, NODE)
    const nodes = [agent("write", "false"), agent("mend", "true", { checks: [check("test -e mended")], attempts: 1 })]
    await place.run(nodes, { finalChecks: [check("test -e final")], concurrency: 1 })
    const { page, panel, card, shows, says, press } = await visitRun(place)
    await card("write").click()
    await press("Edit prompt")
    const prompt = page.getByRole("textbox", { name: "Prompt" })
    expect(await prompt.inputValue()).toBe("false")
    await prompt.fill("echo {{nodes.none.output}}")
    await press("Retry with this prompt")
    await says("none", page.getByRole("dialog").getByRole("alert"))
    expect(await prompt.inputValue()).toBe("echo {{nodes.none.output}}")
    await prompt.fill("echo written")
    await press("Retry with this prompt")
    await shows("write", "completed")
    await says(/^written\s*$/, panel)

    await card("mend").click()
    await says("mend failed", panel)
    place.write("mended", "")
    await press("Verify")
    await shows("mend", "completed")
    await says("See the checks")
    place.write("final", "")
    await press("Finalize")
    await says("Accepted:")
  })

  test("the theme follows the system until it is switched, and the choice is kept", async () => {
    const place = project(NODE)
    const { page, press } = await visit(place, (await startUi(place)).url)
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor)
    const light = await background()
    await page.emulateMedia({ colorScheme: "dark" })
    expect(await background()).not.toBe(light)
    await press("Switch between light and dark")
    await page.reload()
    expect(await background()).toBe(light)
  })
})
