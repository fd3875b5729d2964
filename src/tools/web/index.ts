/** The tools that read from the web. */
import { download } from "./download.ts"
import { fetch } from "./fetch.ts"
import { webFetch } from "./web-fetch.ts"

export const webTools = [download, fetch, webFetch]
