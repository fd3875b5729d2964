/** The names that an operator gives. */
import * as Param from "../../domain/schema/param.ts"

/** An empty one is refused, not taken as absent: an unset variable must not put something under the default owner. */
export const label: Param.Param<string> = {
  ...Param.matching(
    "",
    "1 to 128 printable characters, with no space at either end",
    (value) => value === value.trim() && value.length <= 128 && /^[^\p{Cc}\p{Cs}]+$/u.test(value),
  ),
  keepsEmpty: true,
}
