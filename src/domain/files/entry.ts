/** A file as a plan sees it, and the changes that a plan can ask for. */
import type * as Effect from "effect/Effect"
import type { FileError } from "./errors.ts"

/** The largest file that is held in memory, to be edited or restored. */
export const MAX_FILE_BYTES: number = 64 * 2 ** 20

/** The mode with execution allowed to those who may read, or to nobody. */
export const withExecutable = (mode: number, executable: boolean): number =>
  executable ? mode | ((mode & 0o444) >> 2) : mode & ~0o111

export interface Target {
  /** As the caller gave it, or absolute. */
  readonly path: string
  /** The directory entry itself, of any kind, with a link not followed: for removing and moving. */
  readonly itself?: boolean
  /**
   * As `itself`, for a real path: no link is followed in any part, and no other spelling is tried. What lies behind a
   * link is missing, and can be made once the change has removed that link.
   */
  readonly exact?: boolean
}

/** A locked path. It is valid only inside the function that was handed it. */
export interface Entry {
  /** The caller's name for it, as results show it. */
  readonly path: string
  /** Absolute, with links resolved. */
  readonly real: string
  /** Only `file` or `missing`, unless the target asked for the entry itself. */
  readonly kind: "file" | "missing" | "directory" | "link" | "special"
  /** As the file system reports it: 0 for a file under /proc. */
  readonly size: number
  readonly mode: number
  /** The content, read once, up to `MAX_FILE_BYTES`. */
  readonly read: Effect.Effect<Buffer, FileError>
  /** Hands over the content in pieces until `visit` returns false. A piece is overwritten by the next. */
  readonly scan: (visit: (piece: Buffer) => unknown) => Effect.Effect<void, FileError>
  /** The real paths of everything in a directory, at any depth. */
  readonly descendants: Effect.Effect<ReadonlyArray<string>, FileError>
  /** If there is no such entry, it fails and suggests similar names. */
  readonly mustExist: Effect.Effect<void, FileError>
}

/** To replace an entry by one of another kind, remove it first. */
export type Change =
  /** Makes parents. */
  | {
      readonly _tag: "Write"
      readonly entry: Entry
      readonly content: Uint8Array
      /** Without it, an old file keeps its mode, and a new one follows the umask. */
      readonly mode?: number
      /** For a new file with no `mode`. */
      readonly executable?: boolean
      /** For a new file: the file whose owner, ACL and extended attributes it takes. */
      readonly like?: Entry
    }
  /** As `Write`, with the content of the file at the absolute path `source`, which is never held in memory. */
  | { readonly _tag: "Copy"; readonly entry: Entry; readonly source: string; readonly mode?: number }
  /** Makes a symbolic link, and its parents. The path must be free by then. */
  | { readonly _tag: "Link"; readonly entry: Entry; readonly target: string }
  /** Makes parents. The path must be free by then. Set a mode that forbids writing with a later `Chmod`. */
  | { readonly _tag: "MakeFolder"; readonly entry: Entry; readonly mode?: number }
  /** Sets the whole mode of a file or folder. */
  | { readonly _tag: "Chmod"; readonly entry: Entry; readonly mode: number }
  /** Makes parents. `to` must be free by then. To change the content too, write to `entry` first. */
  | { readonly _tag: "Move"; readonly entry: Entry; readonly to: Entry }
  /** Frees a path whose file a later step moves, as in a swap. Until then the file waits next to `beside`. */
  | { readonly _tag: "SetAside"; readonly entry: Entry; readonly beside: Entry }
  /** Without `recursive`, a folder must be empty by then. */
  | { readonly _tag: "Remove"; readonly entry: Entry; readonly recursive?: boolean }

export interface Plan {
  /** Carried out in order. */
  readonly changes: ReadonlyArray<Change>
  /** These changes take back those that the same call has made before, so that together they count as none. */
  readonly takesBack?: boolean
}

/** What became of a call's changes. `absent`: never begun or taken back, so the call may run again. */
export type Outcome = "made" | "absent" | "unknown"

export type Entries<T extends ReadonlyArray<Target>> = { readonly [K in keyof T]: Entry }
