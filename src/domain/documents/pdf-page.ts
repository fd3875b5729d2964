/** The text of one page of a PDF, with a note for whatever could not be read. */
import { annotationLines } from "./pdf-annotations.ts"
import { indexes, type OpenPdf, type Pdfium } from "./pdfium.ts"

const IMAGE_OBJECT = 3
/** A scan may have this much text of its own, such as a stamp or a page number. */
const STAMP_CHARS = 200
const UNREADABLE = "\ufffd"
/** Control codes and private-use characters, which mean something only in the font that draws them. */
const MEANINGLESS = /[^\P{Cc}\t\r\n]|[\p{Co}\p{Cs}\ufffe\uffff]/gu
/** The dots before a page number are most of a table of contents. */
const DOT_LEADER = /(?: ?\.){10,} ?/g

const NOTES = {
  blank: "[This page has no text: it is blank, or its content is damaged.]",
  scan: "[This page has no text: it is a scan or a drawing. Text in pictures is not read.]",
  mostlyScan: "[This page has a picture and little text: it may be a scan. Text in pictures is not read.]",
  guessed: "[A font on this page does not name its characters, so some may be wrong.]",
  unreadable: (count: number) => `[Unreadable characters, shown as U+FFFD: ${count}. Their font does not name them.]`,
}

const readCharacters = (pdfium: Pdfium, page: number): { readonly text: string; readonly isGuessed: boolean } => {
  const characters = pdfium.FPDFText_LoadPage(page)
  const count = pdfium.FPDFText_CountChars(characters)
  let text = ""
  let isGuessed = false
  for (let index = 0; index < count; index++) {
    const code = pdfium.FPDFText_GetUnicode(characters, index)
    if (pdfium.FPDFText_IsHyphen(characters, index) === 1) text += "-\n"
    else if (pdfium.FPDFText_HasUnicodeMapError(characters, index) !== 1) text += String.fromCodePoint(code)
    // The bitmap fonts of old TeX papers have no name, and their codes are mostly ASCII.
    else if (code < 0x7f && pdfium.FPDFText_GetFontInfo(characters, index, 0, 0, 0) <= 1) {
      text += String.fromCodePoint(code)
      isGuessed = true
    } else text += UNREADABLE
  }
  pdfium.FPDFText_ClosePage(characters)
  return { text: text.replace(MEANINGLESS, UNREADABLE).replace(DOT_LEADER, " ... ").trim(), isGuessed }
}

const pictureNote = (pdfium: Pdfium, page: number, text: string): string | false => {
  if (text.length > STAMP_CHARS) return false
  const count = pdfium.FPDFPage_CountObjects(page)
  if (text === "") return count > 0 ? NOTES.scan : NOTES.blank
  const isImage = (index: number): boolean =>
    pdfium.FPDFPageObj_GetType(pdfium.FPDFPage_GetObject(page, index)) === IMAGE_OBJECT
  return indexes(count).some(isImage) && NOTES.mostlyScan
}

/** Undefined if the page is damaged. `number` counts from 1. */
export const pageText = (pdf: OpenPdf, number: number): string | undefined => {
  const { pdfium, document } = pdf
  const page = pdfium.FPDF_LoadPage(document, number - 1)
  if (!page) return undefined
  const { text, isGuessed } = readCharacters(pdfium, page)
  const unreadable = text.split(UNREADABLE).length - 1
  const lines = [
    pictureNote(pdfium, page, text),
    isGuessed && NOTES.guessed,
    unreadable > 0 && NOTES.unreadable(unreadable),
    // Thousands of marks with nothing between them would say no more than the note.
    /[^\s\ufffd]/.test(text) && text,
    ...annotationLines(pdf, page),
  ]
  pdfium.FPDF_ClosePage(page)
  return lines.filter(Boolean).join("\n").replace(/\r\n?/g, "\n")
}
