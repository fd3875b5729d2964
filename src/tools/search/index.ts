/** The tools that find files and text. */
import { glob } from "./glob.ts"
import { grep } from "./grep.ts"
import { ls } from "./ls.ts"

export const searchTools = [ls, glob, grep]
