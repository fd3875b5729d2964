/** The real kernel limit, lowered in a user namespace of the test's own. */
import { execFileSync, spawnSync } from "node:child_process"
import { resolve } from "node:path"
import { expect, it } from "vitest"
import { sandbox } from "../support/server.ts"

const LIMIT = 200
const withLimit = [
  "--map-root-user",
  "sh",
  "-c",
  `echo ${LIMIT} > /proc/sys/user/max_inotify_watches && exec "$@"`,
  "-",
]
const canLowerLimit = spawnSync("unshare", [...withLimit, "true"]).status === 0

it.runIf(canLowerLimit).each([
  { taken: 0, left: 150 },
  { taken: 180, left: 10 },
])("leaves $left watches to others when they hold $taken", ({ taken, left }) => {
  const folders = (top: string) => Array.from({ length: 300 }, (_, i) => [`${top}/${i}/a`, "1"])
  const box = sandbox(Object.fromEntries([...folders("ws"), ...folders("other")]))
  const program = [process.execPath, resolve("test/file-tree/crowded.mjs"), box.dir, box.at("other"), `${taken}`]
  const output = execFileSync("unshare", [...withLimit, ...program], { encoding: "utf8", env: box.env })
  expect(JSON.parse(output)).toEqual({ left, changed: 300 })
})
