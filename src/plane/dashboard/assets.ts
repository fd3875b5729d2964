/** The dashboard's style and script. Only the copy button needs the script. */
import { type Frame, frame } from "../pages/document.ts"

const STYLE = `
header, main { max-width: 68rem; margin: auto; padding: 0 1rem }
header { display: flex; flex-wrap: wrap; align-items: center; gap: .5rem 1.5rem; padding-block: 1rem }
header nav { flex: 1 }
h1 { margin: 0; font-size: 1.25rem }
h2 { margin: 0 0 .75rem; font-size: 1.05rem }
h2 small { margin-left: .35rem }
p { margin: .5rem 0 }
small, .soft { color: var(--soft); font-size: 13px; font-weight: 400 }
nav, .row { display: flex; flex-wrap: wrap; align-items: center; gap: .5rem 1rem }
header nav a { text-decoration: none }
section, .notice { margin-bottom: 1rem; padding: 1rem 1.25rem; border: 1px solid var(--line); border-radius: 10px; background: var(--card) }
.notice { border-color: currentColor }
#minted { border: 2px solid var(--good) }
.good { color: var(--good) } .warn { color: var(--warn) } .bad { color: var(--bad) }
.badge { padding: .1rem .55rem; border-radius: 1rem; background: color-mix(in srgb, currentColor 12%, transparent); font-size: 13px; white-space: nowrap }
input, select, textarea, button { max-width: 100%; padding: .45rem .7rem; border: 1px solid var(--line); border-radius: 6px; background: var(--card); color: inherit; font: inherit }
textarea { width: 100%; field-sizing: content; background: var(--page); font: 13px/1.5 ui-monospace, monospace }
button, summary { cursor: pointer; white-space: nowrap }
button.primary { border-color: var(--accent); background: var(--accent); color: var(--card); font-weight: 600 }
button.bad { border-color: currentColor; color: var(--bad) }
.fields { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(12rem, 100%), 1fr)); gap: .75rem }
.fields label { display: grid; grid-template-columns: 100%; gap: .2rem }
fieldset { margin: .75rem 0; padding: 0; border: 0 }
fieldset.row { gap: 0 1rem } fieldset label { padding: .35rem 0 } legend { padding: 0 }
.search { flex-wrap: nowrap; gap: .5rem; margin-bottom: .5rem } .search input { flex: 0 1 20rem; min-width: 0 }
article { padding: .75rem 0; border-top: 1px solid var(--line) }
article pre { margin: .5rem 0 .75rem }
td { max-width: 20rem } td:last-child { padding-right: 0 }
th, time { white-space: nowrap }
td summary { color: var(--bad) } td details button { margin-top: .35rem }
meter { display: block; width: 100%; max-width: 12rem }
.pager { margin-top: .75rem }
.tiles { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(15rem, 100%), 1fr)); gap: .75rem; margin: 0; padding: 0; list-style: none }
.gate { max-width: 26rem; padding-top: 15vh } .gate button { margin-top: 1rem; width: 100% } .gate h1 { margin-bottom: .75rem }
@media (max-width: 50rem) {
  header nav { order: 1; flex-basis: 100%; gap: .25rem .8rem; font-size: 14px } header h1 { flex: 1 }
  section { padding: 1rem }
  input, select { font-size: 16px }
  thead, td:empty { display: none }
  tr { display: block; padding: .6rem 0; border-top: 1px solid var(--line) }
  td { display: grid; grid-template-columns: 7rem 1fr; align-items: baseline; max-width: none; padding: .1rem 0; border: 0 }
  td::before { content: attr(data-label); color: var(--soft); font-size: 13px }
}
`

// `navigator.clipboard` exists only in a secure context. The token is taken off a page that is left, as Back may restore it.
const SCRIPT = `
const prompt = document.getElementById("prompt")
document.getElementById("copy")?.addEventListener("click", async () => {
  prompt.select()
  let copied = true
  try {
    await navigator.clipboard.writeText(prompt.value)
  } catch {
    copied = document.execCommand("copy")
  }
  document.getElementById("copied").textContent = copied ? "Copied." : "The browser refused. Copy the selected text."
})
addEventListener("pagehide", () => document.getElementById("minted")?.remove())
`

export const dashboardPage: Frame = frame(STYLE, `{${SCRIPT}}`)
