// Reads a number as a person types it, with either decimal mark. It agrees with market/numbers.py,
// but takes less: no sign, no exponent and no currency, since on a phone those are slips.

// Beyond this many digits, a number would silently become a slightly different one.
const MAX_DIGITS = 15;

// The zero of each script whose digits a phone's keyboard may give: Arabic, Persian, Devanagari,
// Bengali, Thai, Burmese and full-width. The other nine digits follow it in Unicode.
const ZEROS = [0x660, 0x6f0, 0x966, 0x9e6, 0xe50, 0x1040, 0xff10];
const OTHER_MARKS = { "٫": ".", "．": ".", "。": ".", "，": ",", "’": "'", "−": "-" };

const PATTERNS = [numberPattern(".", ","), numberPattern(",", ".")];

/** Build a pattern whose groups are the whole part, its thousands' mark, and the decimals. */
function numberPattern(decimalMark, thousandsMark) {
  const withThousands = `[1-9]\\d{0,2}([${thousandsMark}' ])\\d{3}(?:\\2\\d{3})*`;
  return new RegExp(`^(${withThousands}|\\d*)(?:[${decimalMark}](\\d*))?$`);
}

function inAscii(character) {
  if (/\s/.test(character)) return " ";
  const code = character.codePointAt(0);
  const zero = ZEROS.find((first) => code >= first && code < first + 10);
  if (zero) return String(code - zero);
  return OTHER_MARKS[character] ?? character;
}

/** Return either the `readings` of what was typed, smallest first, or the `problem` with it.

      "62,5"   { readings: [62.5] }
      "1,000"  { readings: [1, 1000] }
      "6 2"    { problem: "unreadable" } */
export function readNumber(typed) {
  const plain = [...typed].map(inAscii).join("").trim();
  if (plain === "") return { problem: "missing" };
  if (/^- ?[\d.,]+$/.test(plain)) return { problem: "negative" };
  const digitCount = plain.replace(/\D/g, "").length;
  if (digitCount > MAX_DIGITS) return { problem: "too-long" };

  const readings = new Set();
  for (const pattern of PATTERNS) {
    const match = pattern.exec(plain);
    if (!match || digitCount === 0) continue;
    const [, whole, , decimals = ""] = match;
    readings.add(Number(`0${whole.replace(/\D/g, "")}.${decimals}0`));
  }
  if (readings.size === 0) return { problem: "unreadable" };
  return { readings: [...readings].sort((first, second) => first - second) };
}
