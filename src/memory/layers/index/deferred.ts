/** The parts of the index that are slow to load. The first call loads them, so that the start stays quick. */
export { fileMap } from "./file-map.ts"
export { graph } from "./graph.ts"
export { ingest } from "./ingest.ts"
export { find, recall } from "./recall.ts"
