import * as Context from "effect/Context"

/** The operator's token. */
export class Admin extends Context.Tag("bezalel/plane/Admin")<
  Admin,
  {
    /** Compares in constant time. */
    readonly accepts: (token: string | undefined) => boolean
  }
>() {}
