/** What a conversion refuses. Spans, indents and resolved links can make far more output than input. */
const MAX_OUTPUT = 32 * 2 ** 20
/** From 512 on, the parser flattens the tree, which hides open elements, while its cost for each tag keeps growing. */
const MAX_DEPTH = 500

export const checkSize = (characters: number): void => {
  if (characters > MAX_OUTPUT) throw new RangeError("its converted form is too large")
}

export const checkDepth = (depth: number): void => {
  if (depth > MAX_DEPTH) throw new RangeError(`its elements are nested over ${MAX_DEPTH} deep`)
}
