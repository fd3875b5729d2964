/** Why a file cannot be read as text, or text cannot go into it without damage. */
import * as Data from "effect/Data"
import { codePoint } from "./lookalikes.ts"

const NOT_UTF8 = "is not UTF-8, and this change could damage its text. Nothing was changed."

const REFUSALS = {
  binary: (path: string) =>
    `${path} is a binary file, which text would destroy. Nothing was changed. Write to another name, or delete it first. If it is UTF-16 without a byte order mark, pass encoding to edit or write.`,
  damaged: (path: string) =>
    `${path} is not valid UTF-16, so an edit could not keep its other bytes. Nothing was changed. Repair it with bash, or replace it with write.`,
  editNeedsEncoding: (path: string) =>
    `${path} ${NOT_UTF8} Use edit or multiedit, and pass the file's encoding, such as encoding=shift_jis or latin1.`,
  writeNeedsEncoding: (path: string) =>
    `${path} ${NOT_UTF8} Pass the file's encoding to view and to write, such as encoding=shift_jis or latin1. To replace it with UTF-8, write with encoding=utf-8.`,
  undecoded: (path: string) =>
    `content has U+FFFD, which view shows for bytes of ${path} that it cannot decode. Storing it would lose them, so nothing was changed. View the file with its right encoding, or use edit, which keeps them.`,
}

export class TextRefused extends Data.TaggedError("TextRefused")<{
  readonly path: string
  readonly reason: keyof typeof REFUSALS
}> {
  override get message(): string {
    return REFUSALS[this.reason](this.path)
  }
}

export class CannotEncode extends Data.TaggedError("CannotEncode")<{
  readonly path: string
  readonly encoding: string
  /** One that the encoding lacks. Without it, the change would alter bytes that it does not mean to. */
  readonly character?: string | undefined
}> {
  override get message(): string {
    const { path, encoding, character } = this
    return character
      ? `${encoding} cannot hold ${character} (${codePoint(character)}), so ${path} was not changed. Use another character, or write the whole file with encoding=utf-8.`
      : `${path} has bytes at this place that would not be stored the same again in ${encoding}. Nothing was changed. Check the encoding, or make smaller edits that leave those characters out.`
  }
}
