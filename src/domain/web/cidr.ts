/** Address ranges in CIDR form. */
import { BlockList, type IPVersion, isIP } from "node:net"

const familyOf = (address: string): IPVersion => (isIP(address) === 4 ? "ipv4" : "ipv6")

const parse = (text: string): { readonly address: string; readonly prefix: number } | undefined => {
  const [, address = "", given] = /^([\da-f.:]+)(?:\/(\d{1,3}))?$/i.exec(text) ?? []
  if (!isIP(address)) return undefined
  const bits = familyOf(address) === "ipv4" ? 32 : 128
  const prefix = Number(given ?? bits)
  return prefix <= bits ? { address, prefix } : undefined
}

/** A single address counts as a range of one. */
export const isCidr = (text: string): boolean => parse(text) !== undefined

/** Tests whether an address lies in any of the ranges. An IPv4 range also holds its IPv4-mapped IPv6 addresses. */
export const inRanges = (ranges: ReadonlyArray<string>): ((address: string) => boolean) => {
  const list = new BlockList()
  for (const text of ranges) {
    const range = parse(text)
    if (!range) throw new RangeError(`${text} is not an address range in CIDR form`)
    list.addSubnet(range.address, range.prefix, familyOf(range.address))
  }
  return (address) => list.check(address.replace(/%.*/, ""), familyOf(address))
}
