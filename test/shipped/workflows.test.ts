// A release runs too seldom to show that a file has moved, so everything that the workflows name is looked up here.
import { execFileSync } from "node:child_process"
import { existsSync, readdirSync, readFileSync } from "node:fs"
import { describe, expect, it } from "vitest"
import { parse } from "yaml"
import manifest from "../../package.json" with { type: "json" }

const read = (path: string) => readFileSync(path, "utf8")
const wordsOf = (line: string) => line.split(/[\s"'()=;]+/).filter(Boolean)

const workflows = readdirSync(".github/workflows").map((name) => [name, parse(read(`.github/workflows/${name}`))])
const stages = [...read(".ci/run").matchAll(/^stage_(\w+)\(\)/gm)].map(([, name]) => name)

/** What a job makes for itself, or gets from the machine. */
const MADE = /^(release\/|dist\/|checksums\.txt$|\/)|[$*@:]/
const looksLikeFile = (word: string) => /^[\w.][\w.-]*(\/|\.(m?js|ts|json|sh|md|ya?ml)$)|^LICENSE$/.test(word)

/** vitest finds nothing for a file that its config does not include, even if the file exists. */
const selectsTests = (args: string[]) =>
  JSON.parse(execFileSync("npx", ["vitest", "list", "--filesOnly", ...args, "--json"], { encoding: "utf8" })).length > 0

/** The files, npm scripts, CI stages and tests that a shell script names and that do not exist. */
const missingIn = (script: string): string[] =>
  script.split(/\n|&&/).flatMap((line) => {
    const words = line.trim().startsWith("#") ? [] : wordsOf(line)
    const after = (...start: string[]) => {
      const at = words.findIndex((_, index) => start.every((word, offset) => words[index + offset] === word))
      return at < 0 ? undefined : words.slice(at + start.length)
    }
    const missing = words.filter((word) => looksLikeFile(word) && !MADE.test(word) && !existsSync(word))
    const npmScript = after("npm", "run")?.[0] ?? (after("npm", "test") && "test")
    if (npmScript)
      missing.push(...(npmScript in manifest.scripts ? missingIn(manifest.scripts[npmScript]) : [npmScript]))
    missing.push(...(after(".ci/run") ?? []).filter((stage) => !stages.includes(stage)))
    const tests = after("vitest", "run")
    if (tests?.length && !tests.includes("$@") && !selectsTests(tests)) missing.push(`tests for ${tests.join(" ")}`)
    return missing
  })

/** A step's script, once for each value of a matrix variable that it uses. */
const scriptsOf = (job): string[] =>
  job.steps.flatMap(({ run }) => {
    const [placeholder, key] = run?.match(/\$\{\{ matrix\.(\w+) \}\}/) ?? []
    if (!placeholder) return run ?? []
    const { matrix } = job.strategy
    return (matrix[key] ?? matrix.include.map((entry) => entry[key])).map((value) => run.replace(placeholder, value))
  })

describe("everything exists that is named by", () => {
  it.each(workflows)("the workflow %s", (_, { jobs }) => {
    const scripts = Object.values(jobs).flatMap(scriptsOf)
    expect(scripts.length).toBeGreaterThan(0)
    expect(scripts.flatMap(missingIn)).toEqual([])
  })

  it(".ci/run", () => {
    expect(missingIn(read(".ci/run"))).toEqual([])
    const checks = [...read(".ci/run").matchAll(/(?:^ +shipped|vitest\.config\.ts) (\w+)/gm)].map(
      ([, name]) => `${name}.check.ts`,
    )
    expect(checks.sort()).toEqual(readdirSync("test/shipped").filter((name) => name.endsWith(".check.ts")))
  })

  it("the Dockerfile, within what .dockerignore lets in", () => {
    const lines = read("Dockerfile").split("\n").map(wordsOf)
    const targets = lines.filter(([verb]) => verb === "FROM").map((words) => words[3])
    const copies = lines.filter(([verb]) => verb === "COPY")
    for (const [, , stage] of copies.filter(([, flag]) => flag === "--from")) expect(targets).toContain(stage)
    const copied = copies.filter(([, flag]) => flag !== "--from").flatMap((words) => words.slice(1, -1))
    const run = lines.flat().filter((word) => word.startsWith("scripts/"))
    for (const path of [...copied, ...run].filter((path) => path !== ".")) {
      expect(existsSync(path), path).toBe(true)
      expect(read(".dockerignore").split("\n")).toContain(`!${path.split("/")[0]}`)
    }
  })
})

it("has the CI workflow run every stage of .ci/run", () => {
  const { jobs } = Object.fromEntries(workflows)["ci.yml"]
  expect(jobs.check.strategy.matrix.stage.toSorted()).toEqual(stages.toSorted())
})

it.each([
  ["node scripts/gone.mjs", "scripts/gone.mjs"],
  ["version=$(node scripts/gone.mjs)", "scripts/gone.mjs"],
  ["cp LICENSE GONE.md release/", "GONE.md"],
  ["npm run gone", "gone"],
  ["bash .ci/run gone", "gone"],
  ["npx vitest run test/shipped/binary.check.ts", "tests for test/shipped/binary.check.ts"],
])("finds what is missing in: %s", (script, name) => expect(missingIn(script)).toEqual([name]))
