import { changes } from "./changes.ts"
import { undo } from "./undo.ts"

export const undoTools = [changes, undo]
