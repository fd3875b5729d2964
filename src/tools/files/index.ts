import { applyPatch } from "./apply-patch.ts"
import { remove } from "./delete.ts"
import { edit } from "./edit.ts"
import { multiedit } from "./multiedit.ts"
import { view } from "./view.ts"
import { write } from "./write.ts"

export const fileTools = [view, write, edit, multiedit, applyPatch, remove]
