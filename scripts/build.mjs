// Bundles the executable and its workers into dist/bin. Code behind a dynamic import becomes a chunk of its own.
import { rmSync } from "node:fs"
import { build } from "esbuild"
import { bundleOptions, manifest, workers } from "./bundle.mjs"

rmSync("dist", { recursive: true, force: true })
await build({
  ...bundleOptions(process.env.BEZALEL_BUILD_VERSION || manifest().version),
  entryPoints: [{ in: "src/main.ts", out: "bezalel" }, ...workers],
  splitting: true,
})
