/** For each language, random declarations whose strings and comments look like code. */
import * as fc from "effect/FastCheck"

/** Stands for a line break inside a string, after which nothing may be indented. */
const BREAK = "↵"

/** Text that looks like code, comments and the ends of other strings. It begins and ends with a letter. */
const content = (...own: string[]) =>
  fc
    .array(fc.constantFrom(BREAK, BREAK, "  ", "\t", "// ", "/* ", "*/", "# ", ";", ",", "(", "é😀", " ' ", ...own))
    .map((parts) => `a${parts.join("")}z`)

const wrapped = (open: string, close: string, ...own: string[]) => content(...own).map((text) => open + text + close)

// biome-ignore lint/suspicious/noTemplateCurlyInString: this is the code under test
const SUBSTITUTION = "${`b↵ c`}"

const languages = [
  {
    command: "tsc",
    around: ["class A {\n  p = 1;\n", "\n  // next\n  n() {}\n}\n"],
    indent: "  ",
    declare: (body: string) => `m() {\n${body}\n}`,
    statement: (value: string) => `  f(${value})`,
    comment: "  // it's ` or \"",
    values: [
      wrapped("`", "`", '"', "\\`", "}", SUBSTITUTION),
      fc.constantFrom(String.raw`/^https?:\/\//`, "/[`'\"]/", String.raw`/\/*/`, "a / b / '`'", `"a\\${BREAK} b"`),
    ],
  },
  {
    command: "pyright-langserver",
    around: ["class A:\n    p = 1\n", "\n    # next\n    def n(s): ...\n"],
    indent: "    ",
    declare: (body: string) => `def m(s):\n${body}\n    yield`,
    statement: (value: string) => `    ${value}`,
    comment: '    # it\'s """',
    values: [
      wrapped('"""', '"""', "'''", '\\"'),
      wrapped("r'''", "'''", '"""', "\\d"),
      wrapped('f"""', '"""', '{d["k"]}', "{{"),
      fc.constantFrom('\'"""\'', '"#"', `"a\\${BREAK} b"`),
    ],
  },
  {
    command: "gopls",
    around: ["package m\n\nvar (\n\tp = 1\n", "\n\t// next\n\tn = 2\n)\n"],
    indent: "\t",
    declare: (body: string) => `m = []any{\n${body}\n}`,
    statement: (value: string) => `\t${value},`,
    comment: "\t// it's `",
    values: [wrapped("`", "`", '"', "\\", "}"), fc.constantFrom("'`'", '"`"', "`\\`")],
  },
  {
    command: "clangd",
    around: ["struct A {\n  int p;\n", "\n  // next\n  int n;\n};\n"],
    indent: "  ",
    declare: (body: string) => `void m() {\n${body}\n}`,
    statement: (value: string) => `  (void)${value};`,
    comment: "  // it's R\"(",
    values: [wrapped('R"x(', ')x"', ')"', "}", "`"), fc.constantFrom("'\"'", "1'000", `"a\\${BREAK} b"`)],
  },
  {
    command: "rust-analyzer",
    around: ["mod a {\n    fn p() {}\n", "\n    // next\n    fn n() {}\n}\n"],
    indent: "    ",
    declare: (body: string) => `fn m<'a>() {\n${body}\n}`,
    statement: (value: string) => `    let _ = ${value};`,
    comment: "    // it's \"",
    values: [wrapped('"', '"', '\\"', "}"), wrapped('r#"', '"#', '" ', "\\"), fc.constantFrom("'\"'", "b'\\''")],
  },
]

const indented = (text: string, by: string) => (by + text.replaceAll("\n", `\n${by}`)).replaceAll(BREAK, "\n")

/** A file that declares `m`, a replacement for that, and the file that must result. */
export const replacements = (command: string) => {
  const { around, indent, declare, statement, comment, values } = languages.find((one) => one.command === command)!
  const line = fc.oneof(fc.constant(comment), ...values.map((value) => value.map(statement)))
  const code = fc.array(line, { minLength: 1, maxLength: 5 }).map((lines) => declare(lines.join("\n")))
  // The code comes at the margin, at the file's indentation, deeper, or copied from its first word on.
  const forms = fc.constantFrom(
    (text: string) => indented(text, ""),
    (text: string) => indented(text, indent),
    (text: string) => indented(text, indent + indent),
    (text: string) => indented(text, indent).trimStart(),
  )
  return fc.tuple(code, code, forms, fc.constantFrom("\n", "\r\n")).map(([old, fresh, form, ending]) => {
    const fileWith = (declaration: string) => around.join(indented(declaration, indent)).replaceAll("\n", ending)
    return { text: fileWith(old), replacement: form(fresh), result: fileWith(fresh) }
  })
}
