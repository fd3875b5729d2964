export const lspTools = []
