import { until } from "../../testing/project.ts"

/** Starts `dag ui` in a project. `ask` calls one of its operations as the page does. */
export async function startUi(place, ...args) {
  const server = place.start("ui", "--json", ...args)
  const { url } = JSON.parse(await until(() => server.printed().stdout.endsWith("\n") && server.printed().stdout))
  const { origin, port, searchParams } = new URL(url)
  const token = searchParams.get("token")
  const ask = (name, input = {}, headers: object = { authorization: `Bearer ${token}` }) =>
    fetch(`${origin}/api/${name}`, { method: "POST", body: JSON.stringify(input), headers: { ...headers } })
  return { ...server, url, origin, port, token, ask }
}
