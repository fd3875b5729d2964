import { isRecord } from "../schema/json.ts"

/** JSON with each object's keys in order, so that equal values give equal text. */
export const sortedJson = (value: unknown, nullFields: "keep" | "drop"): string =>
  JSON.stringify(value, (_, inner: unknown) => {
    if (!isRecord(inner)) return inner
    const fields = Object.entries(inner).filter(([, field]) => field !== null || nullFields === "keep")
    return Object.fromEntries(fields.sort(([a], [b]) => (a < b ? -1 : 1)))
  })
