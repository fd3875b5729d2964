export const fileTools = []
