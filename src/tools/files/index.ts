import { applyPatch } from "./apply-patch.ts"
import { remove } from "./delete.ts"
import { edit, multiedit } from "./edit.ts"
import { view } from "./view.ts"
import { write } from "./write.ts"

export const fileTools = [view, write, edit, multiedit, applyPatch, remove]
