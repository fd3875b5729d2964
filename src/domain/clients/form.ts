/** What a client needs in order to work through Bezalel, and how that is written for a reader. */
import { fence } from "../text/markdown.ts"

export interface HttpServer {
  readonly url: string
  /** The variable, in the client's environment, that holds the token. Absent if the server has none. */
  readonly tokenVariable?: string | undefined
}

/** A file to merge into the one that exists or, without `file`, a command to run. */
export interface Step {
  readonly file?: string
  readonly language: string
  readonly text: string
}

export interface Client {
  /** As `bezalel setup` takes it. */
  readonly name: string
  readonly title: string
  /** Registers a running server. */
  readonly http: (server: HttpServer) => Step
  /** Has the client start the server. */
  readonly stdio?: Step
  /** Switches off the client's own shell and file tools, which would work on the client's machine. */
  readonly ownToolsOff?: ReadonlyArray<Step>
  /** The command for a run with nobody to answer questions. It takes its task from `$TASK`. */
  readonly unattended?: string
  readonly notes?: string
}

export const jsonFile = (file: string, value: unknown): Step => ({
  file,
  language: "json",
  text: JSON.stringify(value, null, 2),
})

/** `reference` writes a variable's name in the way that the client expands. */
export const bearerHeaders = (
  { tokenVariable }: HttpServer,
  reference: (variable: string) => string,
): { headers?: Record<string, string> } =>
  tokenVariable ? { headers: { Authorization: `Bearer ${reference(tokenVariable)}` } } : {}

const renderStep = (purpose: string, { file, language, text }: Step): string =>
  `${purpose}, ${file ? `add this to \`${file}\`` : "run"}:\n\n${fence(language, text)}`

/** The ways to connect that a page shows. */
export interface Ways {
  readonly http?: HttpServer | undefined
  readonly stdio?: boolean | undefined
}

/** Markdown, without a heading. */
export const renderForm = (client: Client, { http, stdio }: Ways): string => {
  const { ownToolsOff = [], unattended, notes } = client
  const parts = [
    http && renderStep("To connect over HTTP", client.http(http)),
    stdio && client.stdio && renderStep(`${http ? "Or, to" : "To"} connect over stdio`, client.stdio),
    ...ownToolsOff.map((step, index) => renderStep(index === 0 ? "To switch off its own tools" : "Then", step)),
    unattended && renderStep("To work unattended through Bezalel", { language: "sh", text: unattended }),
    notes,
  ]
  return parts.filter(Boolean).join("\n\n")
}

export const renderForms = (clients: ReadonlyArray<Client>, ways: Ways): string =>
  clients.map((client) => `### ${client.title}\n\n${renderForm(client, ways)}`).join("\n\n")
