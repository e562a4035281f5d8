import { remembered } from './collections.js';

/** An escape, a class, a count, a run of plain characters, or any other character. */
const TOKEN = /\\(?:[cxukpP\d][^|()[\\]*|.)|\[(?:\\.|[^\]\\])*\]|\{[\d,]*\}|[\w:-]+|./gs;

/** For each of a pattern's alternatives, the longest plain text that every match of it holds. */
function plainTextsOf(pattern: string): string[] {
  const tokens = pattern.match(TOKEN) ?? [];
  const texts: string[] = [];
  let longest = '';
  let depth = 0;
  tokens.forEach((token, i) => {
    if (token === '(' || token === ')') depth += token === '(' ? 1 : -1;
    else if (depth === 0 && token === '|') {
      texts.push(longest);
      longest = '';
    } else if (depth === 0 && !'\\[{'.includes(token.charAt(0)) && token.length > 1) {
      const text = '?*{'.includes(tokens[i + 1]?.charAt(0) ?? '.') ? token.slice(0, -1) : token;
      if (text.length > longest.length) longest = text;
    }
  });
  return [...texts, longest];
}

/** V8 compiles a regular expression on its first use, which costs more than most searches; this spares most of them. */
function guarded(pattern: string, compiled: RegExp): (text: string) => number {
  const plainTexts = plainTextsOf(pattern);
  return (text) => (plainTexts.some((each) => text.includes(each)) ? text.search(compiled) : -1);
}

/** As `text.search`, for a regular expression's source. */
export function searcherFor(pattern: string): (text: string) => number {
  return guarded(pattern, new RegExp(pattern));
}

const wholeName = remembered((pattern) => guarded(pattern, new RegExp(`^(?:${pattern})$`)));

export function matchesName(pattern: string, name: string): boolean {
  return wholeName(pattern)(name) === 0;
}
