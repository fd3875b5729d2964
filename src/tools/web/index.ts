export const webTools = []
