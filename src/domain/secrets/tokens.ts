/** Secret tokens. A prefix says what a token is for, to people and to secret scanners. Only its hash is stored. */
import { hash, randomBytes } from "node:crypto"

const SECRET_BYTES = 32

/** Hexadecimal after the prefix, so that a double click selects all of it. */
export const makeSecret = (prefix: string): string => prefix + randomBytes(SECRET_BYTES).toString("hex")

/** A random secret cannot be guessed, so it needs no salt or slow hash, and looking its hash up reveals nothing. */
export const hashSecret = (secret: string): string => hash("sha256", secret, "hex")
