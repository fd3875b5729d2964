/** Loaded on first use. A bundle keeps the names of a CommonJS package only through a static import, such as this. */
export {
  CancellationTokenSource,
  createMessageConnection,
  ResponseError,
  StreamMessageReader,
  StreamMessageWriter,
} from "vscode-jsonrpc/node"
