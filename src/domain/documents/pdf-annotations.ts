/** What people have added to a page, which is not part of its content: comments, and the values of form fields. */
import { indexes, type OpenPdf, readString } from "./pdfium.ts"

const SUBTYPE = { link: 2, popup: 16, field: 20 }
/** An empty field, and a box that is not ticked. */
const NO_VALUE = new Set(["", "Off"])

const describe = ({ pdfium, form }: OpenPdf, annotation: number): string | false => {
  const subtype = pdfium.FPDFAnnot_GetSubtype(annotation)
  if (subtype === SUBTYPE.link || subtype === SUBTYPE.popup) return false
  if (subtype === SUBTYPE.field) {
    const name = readString(pdfium, (...buffer) => pdfium.FPDFAnnot_GetFormFieldName(form, annotation, ...buffer))
    const value = readString(pdfium, (...buffer) => pdfium.FPDFAnnot_GetFormFieldValue(form, annotation, ...buffer))
    return !NO_VALUE.has(value) && `[Field ${name}: ${value}]`
  }
  const text = readString(pdfium, (...buffer) => pdfium.FPDFAnnot_GetStringValue(annotation, "Contents", ...buffer))
  return text !== "" && `[Comment: ${text}]`
}

export const annotationLines = (pdf: OpenPdf, page: number): Array<string> => {
  const lines = indexes(pdf.pdfium.FPDFPage_GetAnnotCount(page)).map((index) => {
    const annotation = pdf.pdfium.FPDFPage_GetAnnot(page, index)
    const line = describe(pdf, annotation)
    pdf.pdfium.FPDFPage_CloseAnnot(annotation)
    return line
  })
  // Each button of a group has the group's value.
  return [...new Set(lines)].filter((line) => line !== false)
}
