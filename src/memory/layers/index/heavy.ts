/** Everything of the index that the first call loads, and the start does not. */
export { fileMap } from "./file-map.ts"
export { graph } from "./graph.ts"
export { ingest } from "./ingest.ts"
export { find, recall } from "./recall.ts"
