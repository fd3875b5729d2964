/** The ids and error messages of JSON-RPC. */
import { isRecord } from "../domain/schema/json.ts"

export type RequestId = string | number

export const idOf = (body: unknown): RequestId | null =>
  isRecord(body) && (typeof body.id === "string" || typeof body.id === "number") ? body.id : null

export const rpcError = (id: RequestId | null, code: number, message: string): object => ({
  jsonrpc: "2.0",
  id,
  error: { code, message },
})
