/** The library `bezalel/memory`: the engine, its tools, and keys. */
export * from "../domain/errors/storage.ts"
export { type KeysOptions, keysLayer } from "./layers/keys.ts"
export { memoryLayer } from "./layers/memory.ts"
export {
  type Fact,
  type FileMap,
  type Graph,
  type GraphEdge,
  type GraphNode,
  IndexUnusable,
  type MappedDocument,
  type Recalled,
} from "./services/fact-index.ts"
export * from "./services/keys.ts"
export * from "./services/memory.ts"
export * from "./services/memory-errors.ts"
export { memoryIdentity, memoryToolbox, memoryTools } from "./tools/index.ts"
