import * as Effect from "effect/Effect"
import * as fc from "effect/FastCheck"
import { expect, it } from "vitest"
import { applyTextEdits, decodedText } from "../../src/domain/symbols/text-edits.ts"
import { runWork } from "../../src/services/run-work.ts"

const piece = fc.constantFrom("61", "0d0a", "c3a9", "f09f9880", "efbfbd", "e9", "f09f", "f09f98", "80", "efbbbf")
const filler = fc.array(piece).map((pieces) => Buffer.from(pieces.join(""), "hex").toString("latin1"))

it("changes only the edited bytes, whatever lies between them", () =>
  fc.assert(
    fc.asyncProperty(fc.array(filler), async (fillers) => {
      const bytes = Buffer.from(fillers.join("X"), "latin1")
      const edits = [...decodedText(bytes).matchAll(/X/g)].map(({ index }) => ({
        start: index,
        end: index + 1,
        text: "YZ",
      }))
      const revision = await Effect.runPromise(runWork(applyTextEdits(bytes, edits, Infinity)))
      expect(revision?.bytes.toString("latin1")).toBe(fillers.join("YZ"))
    }),
    { seed: 1 },
  ))
