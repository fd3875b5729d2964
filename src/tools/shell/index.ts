export const shellTools = []
