// The changes that restore a tree: links, folders, modes, copies, and one kind in place of another.
import * as fs from "node:fs"
import { expect, test } from "vitest"
import { workspace } from "./support.ts"
import { carryOut, type Order, treeOf } from "./trees.ts"

const prepared = async () => {
  const w = await workspace({ files: { source: "copied", file: "f", "dir/sub/x": "x", "full/x": "x", "kept/x": "x" } })
  fs.symlinkSync("kept", w.at("link"))
  const orders: Array<Order> = [
    ["Remove", "link"],
    ["MakeFolder", "link", { mode: 0o777 }],
    ["Copy", "link/x", { source: w.at("source"), mode: 0o640 }],
    ["Chmod", "link", { mode: 0o555 }],
    ["Remove", "file"],
    ["Link", "file/deep/l", { target: "nowhere" }],
    ["Remove", "dir/sub/x"],
    ["Remove", "dir/sub"],
    ["Remove", "dir"],
    ["Write", "dir", { content: "now a file", mode: 0o600 }],
    ["Remove", "full", { recursive: true }],
    ["Write", "full/x", { content: "again", mode: 0o600 }],
    ["Chmod", "kept", { mode: 0o1750 }],
  ]
  return { w, orders, before: treeOf(w.dir) }
}

test("any entry takes the place of any other", async () => {
  const { w, orders, before } = await prepared()
  await w.run((ws) => carryOut(ws, orders))
  expect(treeOf(w.dir)).toEqual({
    source: before.source,
    link: "555/",
    "link/x": "640 copied",
    file: before.dir,
    "file/deep": before.dir,
    "file/deep/l": "-> nowhere",
    dir: "600 now a file",
    full: before.dir,
    "full/x": "600 again",
    kept: "1750/",
    "kept/x": before["kept/x"],
  })
  fs.chmodSync(w.at("link"), 0o755)
})

test("a last step that fails takes all of them back", async () => {
  const { w, orders, before } = await prepared()
  await expect(w.run((ws) => carryOut(ws, [...orders, ["Remove", "kept"]]))).rejects.toThrow(/not empty/)
  expect(treeOf(w.dir)).toEqual(before)
})

test.each<[Order, RegExp]>([
  [["Write", "link/x"], /behind one/],
  [["Chmod", "link", { mode: 0o700 }], /symbolic link/],
  [["Write", "link"], /already exists/],
  [["Link", "file", { target: "x" }], /already exists/],
  [["MakeFolder", "dir"], /already exists/],
  [["Copy", "new/x", { source: "/no/such/file" }], /ENOENT/],
  [["Copy", "file", { source: "/no/such/file" }], /ENOENT/],
])("%j is refused", async (order, message) => {
  const { w, before } = await prepared()
  await expect(w.run((ws) => carryOut(ws, [order]))).rejects.toThrow(message)
  expect(treeOf(w.dir)).toEqual(before)
})

test("a copy over a file keeps its mode and its other names", async () => {
  const { w, before } = await prepared()
  fs.chmodSync(w.at("source"), 0o400)
  fs.linkSync(w.at("file"), w.at("hard"))
  const source = w.at("source")
  await w.run((ws) =>
    carryOut(
      ws,
      ["file", "kept/x", "new"].map((path) => ["Copy", path, { source }]),
    ),
  )
  const copied = before.source
  expect(treeOf(w.dir)).toMatchObject({ file: copied, hard: copied, "kept/x": copied, new: copied })
})
