// `stage.mjs FOLDER` copies the built program there, with the few packages that it loads at run time.
import { cpSync } from "node:fs"
import { join } from "node:path"
import { externalFiles } from "./bundle.mjs"

const [folder] = process.argv.slice(2)
if (!folder) throw new Error("usage: node scripts/stage.mjs FOLDER")
for (const path of ["package.json", "LICENSE", "dist/bin", ...externalFiles()])
  cpSync(path, join(folder, path), { recursive: true })
