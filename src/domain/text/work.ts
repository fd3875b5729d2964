/** A computation that yields now and then, so that whoever runs it can let other calls in. */
export type Work<A> = Generator<void, A, void>

/** True on every 4096th step of a loop whose steps are small. */
export const timeToYield = (step: number): boolean => (step & 4095) === 4095
