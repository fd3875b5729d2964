export const searchTools = []
