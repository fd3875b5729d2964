/** What can go wrong with a file. Each `path` is in the form that results show. */
import * as Data from "effect/Data"
import { MAX_FILE_BYTES } from "./entry.ts"

export class FileNotFound extends Data.TaggedError("FileNotFound")<{
  readonly path: string
  readonly near: ReadonlyArray<string>
  /** The characters in which a near path differs, if it looks the same. */
  readonly lookalike?: string | undefined
}> {
  override get message(): string {
    const next = this.near.length > 0 ? `Did you mean ${this.near.join(", ")}?` : "Look for it with glob or ls."
    const hint = this.lookalike ? ` The names only look the same: ${this.lookalike}.` : ""
    return `file not found: ${this.path}. ${next}${hint}`
  }
}

export class FileTooLarge extends Data.TaggedError("FileTooLarge")<{ readonly path: string }> {
  override get message(): string {
    return `${this.path} is too large: the limit for this operation is ${MAX_FILE_BYTES / 2 ** 20} MiB. Use bash for it.`
  }
}

const REFUSALS = {
  directory: (path: string) => `${path} is a directory, not a regular file. Name a file in it; ls lists them.`,
  special: (path: string, kind?: string) =>
    `${path} is a ${kind ?? "special file"}, not a regular file. Use bash for it.`,
  exists: (path: string) => `${path} already exists. Delete it first, or choose another name.`,
  trailingSlash: (path: string) => `${path} ends in a slash, so it names a directory. Give the path of a file.`,
  link: (path: string) => `${path} is a symbolic link, or lies behind one. Name the real path.`,
  writtenTwice: (path: string) =>
    `${path} is changed twice, perhaps through a link. Put all its changes under one name.`,
  protected: (path: string) =>
    `refusing to remove ${path}: it is the workspace, the home directory or an ancestor of one. Name the entries inside it instead.`,
}

export class PathRefused extends Data.TaggedError("PathRefused")<{
  readonly path: string
  readonly reason: keyof typeof REFUSALS
  readonly kind?: string | undefined
}> {
  override get message(): string {
    return REFUSALS[this.reason](this.path, this.kind)
  }
}

export class ChangedByAnother extends Data.TaggedError("ChangedByAnother")<{ readonly path: string }> {
  get fact(): string {
    return `another writer changed ${this.path} during this call.`
  }

  override get message(): string {
    return `${this.fact} Its work was kept, and this call changed nothing. Wait for it to finish, look at the file, and call again.`
  }
}

const ADVICE: Readonly<Record<string, string>> = {
  EACCES: "permission denied. Check the mode and owner of the file and its directory",
  EPERM: "operation not permitted. Check the owner and attributes of the file and its directory",
  EROFS: "the file system is read-only. Choose another place",
  ENOSPC: "no space left on the device. Free some and try again",
  EDQUOT: "the disk quota is used up. Free some space and try again",
  ENOTDIR: "a part of the path is a file, not a directory. Check the path",
  ENOTEMPTY: "directory is not empty; set recursive=true to remove it with its content",
  ELOOP: "its symbolic links form a loop. Check them with ls -l",
  ENAMETOOLONG: "the name is too long. Choose a shorter one",
  EXDEV: "the destination is on another file system. Use mv in bash",
}

/** The operating system refused. `code` is its name for the cause, such as ENOSPC. */
export class FileSystemFailure extends Data.TaggedError("FileSystemFailure")<{
  readonly action: string
  readonly path: string
  readonly code: string
  readonly detail: string
  readonly cause?: unknown
}> {
  override get message(): string {
    return `cannot ${this.action} ${this.path}: ${ADVICE[this.code] ?? this.detail} (${this.code}).`
  }
}

/** A change failed, and not all of it could be put back. */
export class RestoreFailed extends Data.TaggedError("RestoreFailed")<{
  readonly reason: string
  readonly paths: ReadonlyArray<string>
  readonly cause?: unknown
}> {
  override get message(): string {
    return `${this.reason} The change was undone, except for these, so check them before you go on: ${this.paths.join(", ")}.`
  }
}

export type FileError = FileNotFound | FileTooLarge | PathRefused | ChangedByAnother | FileSystemFailure | RestoreFailed
