// CalVer, YYYYMM.DD.patch, where the patch counts the releases of one UTC day from 0.
// As a program, it prints the next version after this repository's tags.
import { execFileSync } from "node:child_process"
import { realpathSync } from "node:fs"
import { fileURLToPath } from "node:url"

export const isCalVer = (text) => /^\d{4}(0[1-9]|1[0-2])\.(0[1-9]|[12]\d|3[01])\.(0|[1-9]\d*)$/.test(text)

/** One past the day's highest patch, so that a deleted tag in between cannot cause a clash. */
export const nextVersion = (now, tags = []) => {
  const [year, month, day] = now.toISOString().split(/[-T]/)
  const today = `${year}${month}.${day}.`
  const patches = tags
    .filter((tag) => tag.startsWith(`v${today}`) && isCalVer(tag.slice(1)))
    .map((tag) => Number(tag.split(".")[2]))
  return `${today}${Math.max(-1, ...patches) + 1}`
}

if (realpathSync(process.argv[1]) === fileURLToPath(import.meta.url))
  console.log(nextVersion(new Date(), execFileSync("git", ["tag", "--list"], { encoding: "utf8" }).split("\n")))
