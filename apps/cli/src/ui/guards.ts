// The page can steer agents that run commands, so no other site and no other user may reach it.
import type { Context, MiddlewareHandler } from "hono"
import { secureHeaders } from "hono/secure-headers"
import { timingSafeEqual } from "hono/utils/buffer"

/** Any port, since a tunnel may forward another one. A name that was rebound to this machine is none of these. */
const OWN_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i

const [SELF, NONE] = [["'self'"], ["'none'"]]

export const strictHeaders: MiddlewareHandler = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: NONE,
    scriptSrc: SELF,
    styleSrc: SELF,
    imgSrc: SELF,
    connectSrc: SELF,
    baseUri: NONE,
    formAction: NONE,
    frameAncestors: NONE,
    // No text can be made into markup, even by mistake.
    requireTrustedTypesFor: ["'script'"],
  },
  referrerPolicy: "no-referrer",
  strictTransportSecurity: false,
  xFrameOptions: "DENY",
})

export const onlyOwnOrigin: MiddlewareHandler = async (c, next) => {
  const { host = "", origin } = c.req.header()
  if (!OWN_HOST.test(host)) return turnAway(c, 403, "This server answers only at 127.0.0.1 or localhost.")
  if (origin !== undefined && origin !== `http://${host}`) return turnAway(c, 403, "Only the page itself may ask.")
  return next()
}

/** There is no cookie, since a browser would send that to every port of this machine. */
export function needsToken(token: string): MiddlewareHandler {
  return async (c, next) => {
    const given = c.req.header("authorization")?.replace(/^Bearer /, "") ?? c.req.query("token") ?? ""
    c.header("cache-control", "no-store")
    if (await timingSafeEqual(given, token)) return next()
    return turnAway(
      c,
      401,
      "The token is missing, or is from an earlier start. Open the address that `dag ui` printed.",
    )
  }
}

function turnAway(c: Context, status: 401 | 403, message: string): Response {
  if (!c.req.path.startsWith("/api/")) return c.text(`${message}\n`, status)
  return c.json({ error: { code: "unauthorized", message } }, status)
}
