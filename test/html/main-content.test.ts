import * as fc from "effect/FastCheck"
import { describe, expect, test } from "vitest"
import { convertHtml } from "../../src/domain/html/convert.ts"

const url = "http://site.test/doc"
const many = (count: number, make: (n: number) => string) => Array.from({ length: count }, (_, n) => make(n)).join("")
const links = (word: string, count = 12) => `<ul>${many(count, (n) => `<li><a href=/${n}>${word} link ${n}</a>`)}</ul>`
const menu = links("Menu")
const prose = `<p>${"Some words of the text. ".repeat(30)}</p>`
const main = `<main><h1>Title</h1>${prose}</main>`

/** The result must not depend on where parsing pauses. */
const convert = (html: string, fragment = "", options = {}) => {
  const result = convertHtml(html, url + fragment, "markdown", options)
  for (const stepsPerPiece of [2, 7])
    expect(convertHtml(html, url + fragment, "markdown", { ...options, stepsPerPiece })).toEqual(result)
  return result
}

describe("is left out", () => {
  test.each([
    ["nav", `<nav>${menu}</nav>${main}`],
    ["nav beside a short main", `<nav>${menu}</nav><main><p>words</main>`],
    ["nav in main", `<main><nav><h1>Menu</h1>${menu}</nav>${prose}</main>`],
    ["nav without main", `<div role=navigation>${menu}</div>${prose}`],
    ["a header and a footer", `<header><h1><a href=/>Menu</a></h1>${menu}</header>${prose}<footer>${menu}</footer>`],
    ["a footer's small print", `${main}<footer><p>${"Menu rights reserved. ".repeat(9)}</footer>`],
    ["a banner", `<div role=banner>${"Menu slogan. ".repeat(12)}</div>${prose}`],
    ["a dialog", `${main}<div role=dialog>${"Menu of cookies. ".repeat(12)}</div>`],
    ["an aside of links", `<aside>${menu}</aside><article>${prose}<aside>${menu}</aside></article>`],
    ["a named sidebar", `<div class="left site-nav">${menu}</div>${prose}`],
    ["links above the title", `<div>${menu}</div><h1>Title</h1>${prose}`],
    ["links beside the title in a header", `<header><h1>Title</h1>${menu}</header>${prose}`],
    ["links beside the article", `<main><article>${prose}</article><div>${menu}</div></main>`],
    ["teasers", `<main>${prose}<aside>${many(12, (n) => `<a href=/${n}><h3>Menu ${n}</h3></a>`)}</aside>`],
    ["a long table of contents", `${prose}<ul id=toc>${many(40, (n) => `<li><a href=#${n}>Menu</a>`)}</ul>`],
    ["links and scraps beside main", `<div>Menu</div><div><div>${menu}</div><div role=main>${prose}</div></div>`],
  ])("%s", (_, html) => {
    const [{ text, leftOut }, whole] = [convert(html), convert(html, "", { wholePage: true })]
    expect(text).toContain("words")
    expect(text).not.toContain("Menu")
    expect(whole).toMatchObject({ text: expect.stringContaining("Menu"), leftOut: 0 })
    expect(leftOut).toBeGreaterThan(0)
  })

  test("and leaves one empty line, in both formats", () => {
    const html = `<title>T</title><nav>${menu}</nav><main>a<nav>${menu}</nav><pre>  b</pre>${prose}</main>`
    expect(convert(html).text).toMatch(/^T\n\na\n\n```\n {2}b\n```\n\nSome/)
    expect(convertHtml(html, url, "text").text).toMatch(/^T\n\na\n\n {2}b\n\nSome/)
  })
})

describe("loses nothing", () => {
  test.each([
    ["a page that is only links", `<h1>Index</h1><nav>${menu}</nav><footer>${menu}</footer>`],
    ["a main that is only links", `<main><h1>Index</h1><p>Choose one.<nav>${menu}</nav></main>`],
    ["links beside an empty main", `<nav>${menu}</nav><main><h1>Index</h1></main>`],
    ["unmarked links", `${menu}${prose}<div>${menu}</div>`],
    ["links below a heading", `<h2>Parts</h2>${menu}<h1>Title</h1>${prose}`],
    ["a post that is only links", `<article>${prose}</article><div><article>${menu}</article></div>`],
    ["a book's table of contents", `${prose}<div class=toc>${links("Chapter", 50)}</div>`],
    ["links in main", `<main>${prose}<div class=sidebar>${menu}</div><footer>${menu}</footer></main>`],
    ["an article's header", `<article><header>${menu}</header>${prose}</article>`],
    ["an admonition", `<main>${prose}<aside>Take care.</aside><aside class="admonition">${menu}</aside></main>`],
    ["an aside beside main", `${main}<aside>${"Take care. ".repeat(20)}</aside>`],
    ["footnotes", `${main}<footer><section role=doc-endnotes>${menu}</section></footer>`],
    ["code", `${main}<nav>${menu}<pre>run()</pre></nav>`],
    ["a table", `${main}<aside><table><tr><th>Name<tr><td>${menu}</table></aside>`],
    ["a title outside main", `<header><h1>Title</h1><p>${"By an author. ".repeat(12)}</header>${main}`],
    ["comments outside main", `${main}<div>${many(9, (n) => `<div><a href=/u>User</a><p>Comment number ${n}.</div>`)}`],
    ["a main around the wrong part", `<main>Search</main><div>${menu}</div>${many(90, (n) => `<div>Line ${n}</div>`)}`],
    ["a nav that was never closed", `<nav>${menu}${prose}`],
    ["a link to the next page", `<main>${prose}<nav class=pagination>${links("Page", 6)}</nav></main>`],
    ["less than the note would take", `<nav><a href=/>Home</a></nav>${main}`],
  ])("%s", (_, html) => expect(convert(html)).toEqual(convert(html, "", { wholePage: true })))
})

test("links to the same page are short, and others absolute", () => {
  const html = '<a href=#a>1</a> <a href="doc#b">2</a> <a href="doc?q#c">3</a> <base href=/v2/><a href=#d>4</a>'
  expect(convert(html, "#x").text).toBe("[1](#a) [2](#b) [3](http://site.test/doc?q#c) [4](http://site.test/v2/#d)")
})

describe("a fragment", () => {
  test.each([
    ["an id", "#x", "<h2 id=x>Here</h2>", "## Here"],
    ["a section", "#x", `<section id=x><h2>Here</h2>${prose}${prose}</section>`, "## Here"],
    ["a name", "#x", "<a name=x></a><h2>Here</h2>", "## Here"],
    ["an anchor in a heading", "#x", "<h2><a name=x></a>Here</h2>", "## Here"],
    ["an anchor after a heading", "#x", "<h2>Here</h2><a id=user-content-x href=#x></a><p>b", "## Here"],
    ["an anchor in an item", "#x", "<ul><li>a<li><a id=x></a><p>Here</ul>", "- Here"],
    ["an anchor at the end", "#x", "<p>Here</p><a id=x></a>", "Here"],
    ["a heading in a link", "#x", "<a href=#y><h2 id=x>Here</h2></a>", "## [Here](#y)"],
    ["percent-encoding", "#%E6%97%A5%20x", '<p id="日 x">Here', "Here"],
    ["an encoded id", "#a%3Cb%3E", '<p id="a%3Cb%3E">Here', "Here"],
    ["a text to highlight", "#x:~:text=a", "<p id=x>Here", "Here"],
    ["the first of two", "#x", "<p id=x>Here<p id=x>b", "Here"],
    ["a row", "#x", "<table><tr><th>h<tr><td>a<tr id=x><td>Here</table>", "| Here |"],
    ["a code block", "#x", "<pre id=x>Here</pre>", "```\nHere"],
    ["a line of code", "#2", "<pre><a href=#1 id=1>1</a>a\n<a href=#2 id=2>2</a>  Here\n</pre>", "  Here"],
    ["a range of lines", "#2-3", "<p id=2>a<pre>b\n<a id=2></a>Here\n</pre>", "Here"],
    ["an anchor after a space", "#x", "<label>a</label><i></i><div><span id=x></span></div><p>Here", "Here"],
    ["a part of a formula", "#x", "<p><math><mi id=x>y</mi></math>", "$y$"],
  ])("finds %s, and changes no text", (_, fragment, part, expected) => {
    const html = `<nav>${menu}</nav><main><p>😀 Top</p>${prose}${part}</main>`
    const { text, start } = convert(html, fragment)
    expect(text.slice(start).slice(0, expected.length)).toBe(expected)
    expect(text).toBe(convert(html).text)
  })

  test("outside the main content gives the whole page", () => {
    const { text, start, leftOut } = convert(`${main}<nav id=x>${menu}</nav>`, "#x")
    expect([text.slice(start).slice(0, 8), leftOut]).toEqual(["- [Menu ", 0])
  })

  test("may be missing", () => {
    const starts = ["", "#", "#top", "#:~:text=a", "#x", "#%zz"].map((hash) => convert("<input name=x>a", hash).start)
    expect(starts).toEqual([undefined, undefined, undefined, undefined, "not found", "not found"])
  })
})

test("however the parts are nested, no mark shows, the whole page has every word, and the target is not passed", () => {
  const tag = fc.constantFrom(..."main nav aside footer div p b a h2 li table tr td pre code blockquote".split(" "))
  const piece = fc.oneof(
    tag.map((name) => `<${name}>`),
    tag.map((name) => `</${name}>`),
    fc.constant("word"),
  )
  const pieces = fc.array(piece, { maxLength: 25, size: "max" })
  const words = (text: string) => [...(text.match(/w\d+w/g) ?? [])].sort()
  fc.assert(
    fc.property(pieces, pieces, fc.constantFrom(2, 7, 4096), (before, after, stepsPerPiece) => {
      const all = [...before, "<span id=x>TARGET</span>", ...after]
      const html = all.map((text, i) => (text === "word" ? ` w${i}w ${"😀".repeat(40)} ` : text)).join("")
      const { text, start, leftOut } = convertHtml(html, `${url}#x`, "markdown", { stepsPerPiece })
      expect(text).not.toMatch(/[\0\ud800-\udfff]/u)
      expect(text.slice(start)).toContain("TARGET")
      if (leftOut === 0) expect(words(text)).toEqual(words(html))
    }),
    { seed: 1, numRuns: 500 },
  )
})
