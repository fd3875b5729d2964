/** The frame of every HTML page, with a policy that lets only its own style and script run. */
import { hash } from "node:crypto"
import { html, type Reply } from "../http/route.ts"
import { type Content, Html, markup } from "./html.ts"

const BASE_STYLE = `
:root { color-scheme: light dark; --page: #f6f6f4; --card: #fff; --text: #1c1e21; --soft: #5c626b; --line: #dcdde0;
  --accent: #2451c6; --good: #17693a; --warn: #8a5300; --bad: #b3261e }
@media (prefers-color-scheme: dark) { :root { --page: #141619; --card: #1d2024; --text: #e7e8ea; --soft: #a0a6af;
  --line: #363a41; --accent: #93b2ff; --good: #72d196; --warn: #f0bb62; --bad: #ff9a92 } }
* { box-sizing: border-box }
body { margin: 0; background: var(--page); color: var(--text); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere }
a { color: var(--accent) }
code, pre { font: 13px/1.5 ui-monospace, monospace }
pre { padding: .75rem; border: 1px solid var(--line); border-radius: 6px; background: var(--page); white-space: pre-wrap }
table { width: 100%; border-collapse: collapse }
th, td { padding: .5rem 1rem .5rem 0; border-top: 1px solid var(--line); text-align: left }
th { border: 0; color: var(--soft); font-size: 13px; font-weight: 500 }
`

const allow = (source: string): string => `'sha256-${hash("sha256", source, "base64")}'`

export type Frame = (title: string, body: Content, status?: number) => Reply

export const frame = (ownStyle: string, script = ""): Frame => {
  const style = BASE_STYLE + ownStyle
  const headers = {
    "content-security-policy": [
      "default-src 'none'",
      `style-src ${allow(style)}`,
      `script-src ${script ? allow(script) : "'none'"}`,
      "img-src data:",
      "form-action 'self'",
      "base-uri 'none'",
      "frame-ancestors 'none'",
    ].join("; "),
    "x-frame-options": "DENY",
    "x-content-type-options": "nosniff",
    // Under `no-referrer`, a browser would send the page's own forms with `Origin: null`.
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
  }
  return (title, body, status = 200) =>
    html(
      markup`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title><link rel="icon" href="data:,"><style>${new Html(style)}</style></head>
<body>${body}${script && markup`<script>${new Html(script)}</script>`}</body></html>`.source,
      status,
      headers,
    )
}
