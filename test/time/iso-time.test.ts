import * as Either from "effect/Either"
import { expect, it } from "vitest"
import { parseIsoTime } from "../../src/domain/time/iso-time.ts"

it.each([
  ["2026-01-31", "2026-01-31T00:00:00.000Z"],
  ["2026-01-31 09:00z", "2026-01-31T09:00:00.000Z"],
  ["2026-01-31T09:00:00,5+02", "2026-01-31T07:00:00.500Z"],
  ["2026-01-31T09:00-0130", "2026-01-31T10:30:00.000Z"],
])("reads %s", (value, time) => expect(new Date(Either.getOrThrow(parseIsoTime(value))).toISOString()).toBe(time))

it.each([
  ["2026-02-30", "is not a valid date"],
  ["2026-13-01", "is not a valid date"],
  ["tomorrow", "is not a valid date"],
  ["2026-01-31T09:00", "has no time zone"],
])("refuses %s", (value, reason) =>
  expect(Either.getOrThrow(Either.flip(parseIsoTime(value))).message).toContain(`"${value}" ${reason}.`),
)
