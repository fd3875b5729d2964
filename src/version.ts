declare const BUILD_VERSION: string | undefined

/** Set by the build. */
export const version: string = typeof BUILD_VERSION === "string" ? BUILD_VERSION : "0.0.0-dev"
