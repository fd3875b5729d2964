import { execFile } from "node:child_process"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Search, SearchFailed, type Sources } from "../../services/search.ts"

const RULE = ["--no-config", "--hidden", "--no-require-git", "-g!.git", "-g!node_modules", "--sort=path", "--null"]

const ripgrep = (args: ReadonlyArray<string>, { path }: Sources): Effect.Effect<string, SearchFailed> =>
  Effect.flatMap(
    Effect.promise(() => import("@vscode/ripgrep")),
    ({ rgPath }) =>
      Effect.async((resume, signal) => {
        execFile(rgPath, [...RULE, ...args, "--", path], { signal, maxBuffer: 2 ** 26 }, (error, out, reason) =>
          resume(error && error.code !== 1 ? Effect.fail(new SearchFailed({ reason })) : Effect.succeed(out)),
        )
      }),
  )

const wanted = (file: string, { extensions }: Sources): boolean =>
  file !== "" && (extensions?.some((ending) => file.endsWith(ending)) ?? true)

export const SearchLive = Layer.succeed(Search, {
  files: (sources) =>
    Effect.map(ripgrep(["--files"], sources), (out) => out.split("\0").filter((file) => wanted(file, sources))),
  occurrences: (word, sources) =>
    Effect.map(ripgrep(["-HnwF", "-e", word], sources), (out) =>
      [...out.matchAll(/([^\0]+)\0(\d+):([^\n]*?)\r?\n/g)]
        .map(([, path = "", line, text = ""]) => ({ path, line: Number(line), text }))
        .filter(({ path }) => wanted(path, sources)),
    ),
})
