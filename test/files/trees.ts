import * as fs from "node:fs"
import * as Effect from "effect/Effect"
import type { Workspace } from "../../src/services/files.ts"

/** Every entry with its kind, mode and content. Links are not followed. */
export const treeOf = (dir: string, prefix = ""): Record<string, string> =>
  Object.assign(
    {},
    ...fs.readdirSync(dir).map((name) => {
      const path = `${dir}/${name}`
      const stat = fs.lstatSync(path)
      const mode = (stat.mode & 0o7777).toString(8)
      if (stat.isSymbolicLink()) return { [prefix + name]: `-> ${fs.readlinkSync(path)}` }
      if (stat.isFile()) return { [prefix + name]: `${mode} ${fs.readFileSync(path)}` }
      return { [prefix + name]: `${mode}/`, ...treeOf(path, `${prefix}${name}/`) }
    }),
  )

/** A change, with paths in place of its entries. */
export type Order = readonly [tag: string, path: string, fields?: Record<string, unknown>]

export const carryOut = (ws: Workspace["Type"], orders: ReadonlyArray<Order>, takesBack = false) => {
  const paths = [...new Set(orders.flatMap(([, path, fields]) => [path, (fields?.to as string) ?? path]))]
  return ws.change(
    paths.map((path) => ({ path, exact: true })),
    (entries) => {
      const at = (path) => entries[paths.indexOf(path)]
      const changes = orders.map(([_tag, path, fields = {}]) => {
        const content = Buffer.from((fields.content as string) ?? "")
        return { ...fields, _tag, content, entry: at(path), beside: at(path), to: at(fields.to) } as never
      })
      return Effect.succeed({ changes, takesBack })
    },
  )
}
