/** Gives each document a file name of its own, relative and with no way up. A document's path may be any text. */
import { hash } from "node:crypto"
import { posix } from "node:path"
import { head } from "../../domain/text/clip.ts"

const MAX_NAME_BYTES = 255
/** Leaves room for a mark and an extension, at three bytes a character. */
const MAX_STEM_CHARACTERS = 70

const marked = (path: string, seed: string): string => {
  const { dir, name, ext } = posix.parse(path)
  const mark = hash("sha256", seed, "hex").slice(0, 8)
  return posix.join(dir, `${head(name, MAX_STEM_CHARACTERS)}~${mark}${head(ext, 10)}`)
}

/** One part of a path, as a name that stays where it is put. */
const safeName = (part: string): string => {
  if (/^\.{0,2}$/.test(part)) return `_${part}_`
  const name = part.replace(/[\p{Cc}\\]/gu, encodeURIComponent)
  return Buffer.byteLength(name) > MAX_NAME_BYTES ? marked(name, part) : name
}

/** The copy may be made on, or moved to, a file system that takes these for the same name. */
const folded = (name: string): string => name.normalize("NFC").toLowerCase()

const safePath = (path: string): string => path.split("/").map(safeName).join("/")

/** Names each of `paths` in turn. Where a name is a folder's or an earlier file's, a mark goes before its extension. */
export const fileNamer = (paths: Iterable<string>): ((path: string) => string) => {
  const taken = new Set<string>()
  for (const path of paths)
    for (let folder = posix.dirname(safePath(path)); folder !== "."; folder = posix.dirname(folder))
      taken.add(folded(folder))
  return (path) => {
    const wanted = safePath(path)
    let name = wanted
    for (let attempt = 0; taken.has(folded(name)); attempt++) name = marked(wanted, `${attempt} ${path}`)
    taken.add(folded(name))
    return name
  }
}
