/** Gives each document a file name of its own, which is relative and has no `..`. A document's path may be any text. */
import { hash } from "node:crypto"
import { posix } from "node:path"
import { head } from "../../domain/text/clip.ts"

const MAX_NAME_BYTES = 255
/** Leaves room for a hash and an extension, at three bytes a character. */
const MAX_STEM_CHARACTERS = 70

const withHash = (path: string, seed: string): string => {
  const { dir, name, ext } = posix.parse(path)
  const suffix = hash("sha256", seed, "hex").slice(0, 8)
  return posix.join(dir, `${head(name, MAX_STEM_CHARACTERS)}~${suffix}${head(ext, 10)}`)
}

/** One part of a path, as a file name that cannot lead to another folder. */
const safeName = (part: string): string => {
  if (/^\.{0,2}$/.test(part)) return `_${part}_`
  const name = part.replace(/[\p{Cc}\\]/gu, encodeURIComponent)
  return Buffer.byteLength(name) > MAX_NAME_BYTES ? withHash(name, part) : name
}

/** Some file systems ignore case and the spelling of accents, and the copy may end up on one. */
const caseFolded = (name: string): string => name.normalize("NFC").toLowerCase()

const safePath = (path: string): string => path.split("/").map(safeName).join("/")

/** Names each of `paths` in turn. Where a name is a folder's or an earlier file's, a hash goes before its extension. */
export const fileNamer = (paths: Iterable<string>): ((path: string) => string) => {
  const taken = new Set<string>()
  for (const path of paths)
    for (let folder = posix.dirname(safePath(path)); folder !== "."; folder = posix.dirname(folder))
      taken.add(caseFolded(folder))
  return (path) => {
    const wanted = safePath(path)
    let name = wanted
    for (let attempt = 0; taken.has(caseFolded(name)); attempt++) name = withHash(wanted, `${attempt} ${path}`)
    taken.add(caseFolded(name))
    return name
  }
}
