/** Gives freed memory back to the system. glibc keeps it for each thread: 100 MB after a few large photos. */
export const trimMemory = async (): Promise<void> => {
  const { default: koffi } = await import("koffi")
  try {
    koffi.load(null).func("int malloc_trim(size_t)")(0)
  } catch {
    // Other C libraries have no such function, and do not need it.
  }
}
