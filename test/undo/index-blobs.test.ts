import * as fs from "node:fs"
import { dirname, join } from "node:path"
import * as Either from "effect/Either"
import { expect, test } from "vitest"
import { parseIndex } from "../../src/domain/search/git-index.ts"
import { finish } from "../../src/domain/text/work.ts"
import { IndexBlobs } from "../../src/domain/undo/index-blobs.ts"
import { git, tempFolder } from "./support.ts"

test.each(["2", "4"])("an index of version %s gives git's blob for each file, in any order", (version) => {
  const dir = tempFolder()
  const tracked = ["a-b", "a.txt", "a/b", "a/c/d", "a0", "z", "é"]
  for (const path of [...tracked, "a/untracked"]) {
    fs.mkdirSync(dirname(join(dir, path)), { recursive: true })
    fs.writeFileSync(join(dir, path), path)
  }
  git(dir, "init", "-q")
  git(dir, "add", ...tracked)
  git(dir, "update-index", "--index-version", version)
  const file = fs.readFileSync(join(dir, ".git/index"))
  const blobs = new IndexBlobs(file, Either.getOrThrow(finish(parseIndex(file))), Number.POSITIVE_INFINITY)
  const hashOf = (path: string) => blobs.hashOf(path, fs.lstatSync(join(dir, path)))

  const asked = [...tracked, ...tracked.toReversed()]
  expect(asked.map(hashOf)).toEqual(
    git(dir, "hash-object", ...asked)
      .trim()
      .split("\n"),
  )
  expect(hashOf("a/untracked")).toBeUndefined()
})
