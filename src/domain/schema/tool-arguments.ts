import { type Decoder, decoder } from "./decode.ts"
import * as Param from "./param.ts"

/** A tool's arguments. An object inside them refuses an unknown field. The call path judges those at the top. */
export const toolArguments = <F extends Param.Fields>(
  fields: F,
): { readonly json: Param.JsonSchema; readonly decode: Decoder<Param.Args<F>> } => {
  const input = Param.object(fields, { allowUnknown: true })
  return { json: input.json, decode: decoder(input, "", { onExcessProperty: "error" }) }
}
