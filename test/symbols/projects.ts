/** Small projects that compile. Each has uses that its server follows, and some that it cannot. */

const typescript = {
  "tsconfig.json": '{"compilerOptions":{"strict":true,"noEmit":true,"types":[],"allowJs":true,"checkJs":true}}',
  "shapes.ts": `export interface ShapeX { // rename
  areaX(): number // rename
}
export class BoxX implements ShapeX { // rename
  constructor(public widthX: number) {} // rename
  areaX() { return this.widthX ** 2 }
}
export enum KindX { // rename
  RoundX, // rename
}
export const unitX = 1 // rename
export function scaleX(n: number) { return { n, unitX } } // rename
export const options = {
  depthX: 2, // rename
}
`,
  "index.ts": 'export { scaleX, BoxX as Square } from "./shapes"\nexport * as all from "./shapes"\n',
  "use.ts": `import { all, scaleX, Square } from "./index"
import { KindX, options, type ShapeX } from "./shapes"
const shape: ShapeX = new Square(all.unitX)
const { depthX } = options
const width: Pick<Square, "widthX"> = { widthX: depthX }
export const total = shape.areaX() + scaleX(width["widthX"]).unitX + KindX.RoundX
`,
  "legacy.js": '/** @type {import("./shapes").ShapeX} */\nexport const flat = { areaX: () => 0 }\n',
}

const python = {
  "pyrightconfig.json": "{}",
  "shapes/__init__.py": 'from .box import BoxX, scaleX\n\n__all__ = ["BoxX", "scaleX"]\n',
  "shapes/box.py": `from dataclasses import dataclass
from typing import Protocol, TypedDict
unitX = 1  # rename
class Sized(Protocol):
    def sizeX(self) -> int: ...  # rename
class Base:
    def areaX(self) -> int: return 0  # rename
@dataclass
class BoxX(Base):  # rename
    widthX: int  # rename
    def areaX(self) -> int: return self.widthX * unitX
    def sizeX(self) -> int: return 1
class Options(TypedDict):
    depthX: int  # rename
def scaleX(  # rename
    factorX: int,  # rename
) -> "BoxX":
    return BoxX(widthX=factorX)
`,
  "use.py": `import shapes.box as box
from shapes import BoxX, scaleX as scale
options: box.Options = {"depthX": box.unitX}
first: BoxX = scale(factorX=options["depthX"])
sized: box.Sized = first
print(first.areaX(), first.widthX, sized.sizeX())
`,
}

const go = {
  "go.mod": "module m\n\ngo 1.21\n",
  "shapes/shapes.go": `package shapes

type ShapeX interface { // rename
	AreaX() int // rename
}
type BoxX struct { // rename
	WidthX int // rename
}

const UnitX = 1 // rename

func (b BoxX) AreaX() int { return b.WidthX * UnitX }
func ScaleX(n int) ShapeX { return BoxX{WidthX: n} } // rename
`,
  "shapes/extra.go": "//go:build extra\n\npackage shapes\n\nvar Extra = ScaleX(UnitX)\n",
  "shapes/box_test.go": "package shapes\n\nvar _ = BoxX{}.AreaX()\n",
  "main.go": `package main

import "m/shapes"

type tall struct{ shapes.BoxX }

func main() { println(shapes.ScaleX(tall{}.BoxX.WidthX).AreaX()) }
`,
}

const c = {
  "compile_flags.txt": "-xc\n",
  "shapes.h": `struct boxX { // rename
  int widthX; // rename
};
typedef struct boxX shapeX;
enum { roundX }; // rename
extern int unitX; // rename
int areaX(shapeX *shape); // rename
int scaleX(int n); // rename
#define TWICE(n) scaleX(2 * (n))
`,
  "shapes.c": `#include "shapes.h"
int unitX = roundX;
int areaX(shapeX *shape) { return shape->widthX * unitX; }
int scaleX(int n) { return n; }
`,
  "main.c": `#include "shapes.h"
int main(void) {
  struct boxX box = {.widthX = TWICE(1)};
#ifdef EXTRA
  unitX = 2;
#endif
  return areaX(&box);
}
`,
}

const rust = {
  "Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n\n[features]\nextra = []\n',
  "src/shapes.rs": `#![allow(warnings)]
pub trait ShapeX { // rename
    fn areaX(&self) -> u32; // rename
}
pub struct BoxX { // rename
    pub widthX: u32, // rename
}
pub const UnitX: u32 = 1; // rename
impl ShapeX for BoxX {
    fn areaX(&self) -> u32 { self.widthX * UnitX }
}
pub fn scaleX(widthX: u32) -> BoxX { BoxX { widthX } } // rename
`,
  "src/lib.rs": `pub mod shapes;
use shapes::ShapeX;
macro_rules! twice { ($n:expr) => { shapes::scaleX(2 * $n) }; }
pub fn total() -> u32 { twice!(1).areaX() }
#[cfg(feature = "extra")]
pub fn extra() -> u32 { shapes::UnitX }
`,
}

/** Some judges build a configuration that the server does not see. */
export const projects: Array<{ server: string; judge: string[]; files: Record<string, string> }> = [
  { server: "tsc", judge: ["tsc"], files: typescript },
  { server: "pyright-langserver", judge: ["pyright"], files: python },
  { server: "gopls", judge: ["go", "vet", "-tags=extra", "./..."], files: go },
  { server: "clangd", judge: ["clang", "-fsyntax-only", "-Werror", "-DEXTRA", "main.c", "shapes.c"], files: c },
  { server: "rust-analyzer", judge: ["cargo", "check", "--offline", "--all-features"], files: rust },
]
