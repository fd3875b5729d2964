/** `bezalel/testing`: the real tools in a temporary workspace, over mocked layers. */
export * from "./file-system.ts"
export * from "./harness.ts"
export * from "./lsp.ts"
export * from "./shell.ts"
export * from "./web.ts"
