/** Why a file cannot be read as text, or text cannot go into it without damage. */
import * as Data from "effect/Data"
import type { EncodeProblem } from "./legacy-encoding.ts"
import { codePoint } from "./lookalikes.ts"

export class BinaryNotText extends Data.TaggedError("BinaryNotText")<{ readonly path: string }> {
  override get message(): string {
    return `${this.path} is a binary file, which text would destroy. Nothing was changed. Write to another name, or delete it first. If it is UTF-16 without a byte order mark, pass encoding to edit or write.`
  }
}

export class DamagedText extends Data.TaggedError("DamagedText")<{ readonly path: string }> {
  override get message(): string {
    return `${this.path} is not valid UTF-16, so an edit could not keep its other bytes. Nothing was changed. Repair it with bash, or replace it with write.`
  }
}

const ADVICE = {
  part: "Use edit or multiedit, and pass the file's encoding, such as encoding=shift_jis or latin1.",
  whole:
    "Pass the file's encoding to view and to write, such as encoding=shift_jis or latin1. To replace it with UTF-8, write with encoding=utf-8.",
}

export class EncodingNeeded extends Data.TaggedError("EncodingNeeded")<{
  readonly path: string
  readonly change: keyof typeof ADVICE
}> {
  override get message(): string {
    return `${this.path} is not UTF-8, and this change could damage its text. Nothing was changed. ${ADVICE[this.change]}`
  }
}

export class UndecodedText extends Data.TaggedError("UndecodedText")<{ readonly path: string }> {
  override get message(): string {
    return `content has U+FFFD, which view shows for bytes of ${this.path} that it cannot decode. Storing it would lose them, so nothing was changed. View the file with its right encoding, or use edit, which keeps them.`
  }
}

export class CannotEncode extends Data.TaggedError("CannotEncode")<{
  readonly path: string
  readonly encoding: string
  readonly problem: EncodeProblem
}> {
  override get message(): string {
    const { path, encoding, problem } = this
    return problem._tag === "NoSuchCharacter"
      ? `${encoding} cannot hold ${problem.character} (${codePoint(problem.character)}), so ${path} was not changed. Use another character, or write the whole file with encoding=utf-8.`
      : `${path} has bytes at this place that would not be stored the same again in ${encoding}. Nothing was changed. Check the encoding, or make smaller edits that leave those characters out.`
  }
}

export class BinaryFile extends Data.TaggedError("BinaryFile")<{ readonly path: string; readonly size: number }> {
  override get message(): string {
    return `${this.path} is a binary file (${this.size} bytes). Inspect it with bash, for example with file or xxd. If it is UTF-16 without a byte order mark, pass encoding.`
  }
}

export class BrokenCharacter extends Data.TaggedError("BrokenCharacter")<{ readonly argument: string }> {
  override get message(): string {
    return `${this.argument} holds half of a surrogate pair, which a file cannot store. Send the whole character.`
  }
}
