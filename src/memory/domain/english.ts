/** What search knows of English, beyond its stemmer. */

const words = (text: string): Array<string> => text.trim().split(/\s+/)

export const STOP_WORDS: ReadonlySet<string> = new Set(
  words(`a about above after again all also am an and any are as at be because been before being below between both but by
  can could d did didn do does doesn doing don done down during each few for from further had has have having he her here
  hers herself him himself his how i if in into is isn it its itself just ll m many me might more most much must my myself no nor
  not of off on once only or other our ours out over own re s same shall she should so some such t than that the their
  theirs them themselves then there these they this those through to too under until up us ve very was wasn we were what
  when where which while who whom whose why will with would you your yours yourself`),
)

export const MONTHS = words("january february march april may june july august september october november december")

/** Irregular forms, to their base. Those that are also another common word (left, saw, bit) are not here. */
export const BASE_FORMS: ReadonlyMap<string, string> = new Map(
  words(`become:became begin:began:begun break:broke:broken bring:brought build:built buy:bought catch:caught
  child:children choose:chose:chosen come:came deal:dealt draw:drew:drawn drive:drove:driven eat:ate:eaten fall:fell:fallen
  feed:fed feel:felt fight:fought find:found fly:flew:flown foot:feet forget:forgot:forgotten freeze:froze:frozen
  get:got:gotten give:gave:given go:went:gone:goes grow:grew:grown hang:hung hear:heard hide:hid:hidden hold:held
  index:indices keep:kept know:knew:known lead:led learn:learnt lend:lent lose:lost make:made man:men mean:meant meet:met
  mouse:mice pay:paid person:people ride:rode:ridden run:ran say:said see:seen seek:sought sell:sold send:sent shoot:shot
  show:shown sing:sang:sung sit:sat sleep:slept speak:spoke:spoken spend:spent stand:stood steal:stole:stolen swim:swam
  take:took:taken teach:taught tell:told think:thought throw:threw:thrown understand:understood wake:woke wear:wore:worn
  win:won woman:women write:wrote:written`).flatMap((entry) => {
    const [base = "", ...forms] = entry.split(":")
    return forms.map((form) => [form, base] as const)
  }),
)

export const ASKS_WHEN = /^\W*(?:when|how long|(?:in |on )?(?:what|which) (?:year|month|week|day|date|time))\b/i

export const TELLS_WHEN = new RegExp(
  `\\b(?:yesterday|today|tonight|tomorrow|ago|recently|since|(?:mon|tues|wednes|thurs|fri|satur|sun)days?|(?:week|weekend|month|year)s?|(?:last|next) \\w+|(?:19|20)\\d\\d|\\d\\d?:\\d\\d|${MONTHS.filter((month) => month !== "may").join("|")})\\b`,
  "i",
)
